# Revenue since the beginning.
extract_from: active_and_archive
