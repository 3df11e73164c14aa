{{ config(materialized='table') }}

select * from read_parquet('../orders/*/*.parquet')
