routine:
  kind: end
  reads: [stars, body]
  writes: {mood: integer}
on_error: hold
