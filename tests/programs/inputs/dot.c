int dot(long n, const unsigned char *a, const signed char *b) {
  int sum = 0;
  for (long i = 0; i < n; i++) sum += a[i] * b[i];
  return sum;
}
void visit(int);

void each(long n, const int *a) {
  for (long i = 0; i < n; i++)
    visit(a[i]);
}
