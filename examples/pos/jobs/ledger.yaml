kind: outbound
from: mart.article_sales
package_size: 20 # entries
send: {files: ./out, format: jsonl}
