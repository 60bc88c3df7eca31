SELECT view_id, customer_id, viewed_at, device, page
FROM shop.page_view
