"""The one table reader: text, Parquet and data frames, as blocks of Arrow columns."""
