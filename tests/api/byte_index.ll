define void @columns(ptr noalias %table, ptr noalias %out, i64 %first, i64 %width) {
entry:
  br label %column
column:
  %j = phi i64 [ 0, %entry ], [ %next_j, %done ]
  %far = add i64 %first, %j
  %byte = trunc i64 %far to i8
  %index = zext i8 %byte to i64
  %entry_address = getelementptr i32, ptr %table, i64 %index
  br label %row
row:
  %i = phi i64 [ 0, %column ], [ %next_i, %row ]
  %start = mul i64 %i, %width
  %place = add i64 %start, %j
  %address = getelementptr i32, ptr %out, i64 %place
  %value = load i32, ptr %entry_address
  store i32 %value, ptr %address
  %next_i = add i64 %i, 1
  %has_rows = icmp ne i64 %next_i, %width
  br i1 %has_rows, label %row, label %done
done:
  %next_j = add i64 %j, 1
  %has_columns = icmp ne i64 %next_j, %width
  br i1 %has_columns, label %column, label %exit
exit:
  ret void
}
