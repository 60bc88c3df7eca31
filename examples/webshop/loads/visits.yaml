semantic_group: [customer_id]
routine:
  kind: expert
  writes:
    customer_id: bigint
    began_at: timestamptz
    device: shop.device
    length: interval
    pages: "text[]"
