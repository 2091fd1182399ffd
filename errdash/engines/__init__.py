"""Tables that stay in DuckDB, Polars or Spark. Only a sample and tables of counts ever leave the engine."""
