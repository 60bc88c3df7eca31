# Every setting is optional. These are the defaults.
schema: mart          # where targets are created
timezone: UTC         # each SELECT is evaluated in this time zone
search_path: [public] # and with this search path
