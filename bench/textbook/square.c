// Nests that take some n^2 steps on n x n arrays.
// sizes: 150 2500
// rank: 2
enum { STEPS = 4 };

void matrix_vector(int n, double a[N][N], double x[N], double y[N]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) y[i] += a[i][j] * x[j];
}

void vector_matrix(int n, double a[N][N], double x[N], double y[N]) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) y[j] += x[i] * a[i][j];
}

void normal_equations(int n, double a[N][N], double x[N], double y[N], double between[N]) {
  for (int i = 0; i < n; i++) {
    between[i] = 0;
    for (int j = 0; j < n; j++) between[i] += a[i][j] * x[j];
    for (int j = 0; j < n; j++) y[j] += a[i][j] * between[i];
  }
}

void both_products(int n, double a[N][N], double x[N], double y[N], double right[N], double left[N]) {
  for (int i = 0; i < n; i++) {
    right[i] = 0;
    for (int j = 0; j < n; j++) {
      left[j] += y[i] * a[i][j];
      right[i] += a[i][j] * x[j];
    }
  }
}

void forward_substitution(int n, double l[N][N], double x[N], double b[N]) {
  for (int i = 0; i < n; i++) {
    x[i] = b[i];
    for (int j = 0; j < i; j++) x[i] -= l[i][j] * x[j];
    x[i] /= l[i][i];
  }
}

void add_by_columns(int n, float c[N][N], float a[N][N], float b[N][N]) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) c[i][j] = a[i][j] + 2 * b[i][j];
}

void transpose(int n, float to[N][N], float from[N][N]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) to[j][i] = from[i][j];
}

void jacobi(int n, double a[N][N], double b[N][N]) {
  for (int t = 0; t < STEPS; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) b[i][j] = 0.25 * (a[i - 1][j] + a[i][j - 1] + a[i][j + 1] + a[i + 1][j]);
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) a[i][j] = 0.25 * (b[i - 1][j] + b[i][j - 1] + b[i][j + 1] + b[i + 1][j]);
  }
}

void gauss_seidel(int n, double a[N][N]) {
  for (int t = 0; t < STEPS; t++)
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) a[i][j] = 0.25 * (a[i - 1][j] + a[i][j - 1] + a[i][j + 1] + a[i + 1][j]);
}

void shallow_water(int n, float height[N][N], float east[N][N], float south[N][N]) {
  for (int t = 0; t < STEPS; t++) {
    for (int i = 1; i < n; i++)
      for (int j = 1; j < n; j++) {
        east[i][j] -= 0.1f * (height[i][j] - height[i][j - 1]);
        south[i][j] -= 0.1f * (height[i][j] - height[i - 1][j]);
      }
    for (int i = 0; i < n - 1; i++)
      for (int j = 0; j < n - 1; j++)
        height[i][j] -= 0.2f * (east[i][j + 1] - east[i][j] + south[i + 1][j] - south[i][j]);
  }
}

// A tridiagonal system for each row, by the Thomas algorithm.
void tridiagonal_rows(int n, double x[N][N], double right[N][N], double upper[N][N]) {
  for (int i = 0; i < n; i++) {
    upper[i][0] = x[i][0] = 0;
    for (int j = 1; j < n; j++) {
      double pivot = 4 + upper[i][j - 1];
      upper[i][j] = -1 / pivot;
      x[i][j] = (right[i][j] + x[i][j - 1]) / pivot;
    }
    for (int j = n - 2; j >= 0; j--) x[i][j] -= upper[i][j] * x[i][j + 1];
  }
}

// A recursive filter along the rows, and then along the columns.
void recursive_blur(int n, float out[N][N], float in[N][N], float between[N][N]) {
  for (int i = 0; i < n; i++) {
    float last = 0, before = 0;
    for (int j = 0; j < n; j++) {
      between[i][j] = 0.3f * in[i][j] + 0.9f * last - 0.2f * before;
      before = last, last = between[i][j];
    }
  }
  for (int j = 0; j < n; j++) {
    float last = 0, before = 0;
    for (int i = 0; i < n; i++) {
      out[i][j] = 0.3f * between[i][j] + 0.9f * last - 0.2f * before;
      before = last, last = out[i][j];
    }
  }
}

void convolve(int n, float out[N][N], float in[N][N], float weight[5][5]) {
  for (int i = 0; i < n - 4; i++)
    for (int j = 0; j < n - 4; j++) {
      out[i][j] = 0;
      for (int u = 0; u < 5; u++)
        for (int v = 0; v < 5; v++) out[i][j] += weight[u][v] * in[i + u][j + v];
    }
}

void multiply_polynomials(int n, double result[2 * N], double p[N], double q[N]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) result[i + j] += p[i] * q[j];
}

void edit_distance(int n, int cost[N][N], int from[N], int to[N]) {
  for (int i = 1; i < n; i++)
    for (int j = 1; j < n; j++) {
      int best = cost[i - 1][j - 1] + (from[i] != to[j]);
      if (cost[i - 1][j] + 1 < best) best = cost[i - 1][j] + 1;
      if (cost[i][j - 1] + 1 < best) best = cost[i][j - 1] + 1;
      cost[i][j] = best;
    }
}

void cheapest_seam(int n, int total[N][N], int energy[N][N]) {
  for (int i = 1; i < n; i++)
    for (int j = 1; j < n - 1; j++) {
      int best = total[i - 1][j];
      if (total[i - 1][j - 1] < best) best = total[i - 1][j - 1];
      if (total[i - 1][j + 1] < best) best = total[i - 1][j + 1];
      total[i][j] = energy[i][j] + best;
    }
}
