void scale(int *out, const int *in, int n);
