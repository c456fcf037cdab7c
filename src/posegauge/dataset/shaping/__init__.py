"""From columns as read to the arrays of one category. Rows that do not fit are left out."""
