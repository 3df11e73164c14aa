shop:
  target: local
  outputs:
    local:
      type: duckdb
      path: shop.duckdb
      settings:
        autoinstall_known_extensions: false
