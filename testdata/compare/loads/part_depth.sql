WITH RECURSIVE tree AS (
  SELECT part_id, 0 AS depth FROM part WHERE parent_id IS NULL
  UNION ALL
  SELECT p.part_id, t.depth + 1 FROM part p JOIN tree t ON t.part_id = p.parent_id
)
SELECT part_id, depth FROM tree
