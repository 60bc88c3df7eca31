commit: package
semantic_group: [receipt_id]
package_size: 5 # receipts
