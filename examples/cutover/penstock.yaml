connections:
  old: "${OLD_URL}"
