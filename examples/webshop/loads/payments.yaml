semantic_group: [customer_id]
routine:
  - kind: start
  - kind: end
    writes: {paid_so_far: numeric}
