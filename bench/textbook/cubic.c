// Nests that take some n^3 steps on n x n arrays.
// sizes: 100 700
// rank: 2
#include <math.h>

void product(int n, double c[N][N], double a[N][N], double b[N][N]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      c[i][j] = 0;
      for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
    }
}

void product_by_rows(int n, double c[N][N], double a[N][N], double b[N][N]) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) c[i][j] *= 0.75;
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++) c[i][j] += 1.5 * a[i][k] * b[k][j];
  }
}

void product_with_transpose(int n, float c[N][N], float a[N][N], float b[N][N]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int k = 0; k < n; k++) sum += a[i][k] * b[j][k];
      c[i][j] = sum;
    }
}

void rank_k_update(int n, double c[N][N], double a[N][N]) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++)
      for (int j = 0; j <= i; j++) c[i][j] += a[i][k] * a[j][k];
}

void triangular_product(int n, double b[N][N], double l[N][N]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = i + 1; k < n; k++) b[i][j] += l[k][i] * b[k][j];
}

void symmetric_product(int n, double c[N][N], double s[N][N], double b[N][N]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double below = 0;
      for (int k = 0; k < i; k++) {
        c[k][j] += b[i][j] * s[i][k];
        below += b[k][j] * s[i][k];
      }
      c[i][j] += b[i][j] * s[i][i] + below;
    }
}

void solve_many(int n, double x[N][N], double l[N][N]) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) {
      for (int k = 0; k < i; k++) x[i][j] -= l[i][k] * x[k][j];
      x[i][j] /= l[i][i];
    }
}

void eliminate(int n, double a[N][N]) {
  for (int k = 0; k < n; k++)
    for (int i = k + 1; i < n; i++) {
      a[i][k] /= a[k][k];
      for (int j = k + 1; j < n; j++) a[i][j] -= a[i][k] * a[k][j];
    }
}

void doolittle(int n, double a[N][N]) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) {
      for (int k = 0; k < j; k++) a[i][j] -= a[i][k] * a[k][j];
      a[i][j] /= a[j][j];
    }
    for (int j = i; j < n; j++)
      for (int k = 0; k < i; k++) a[i][j] -= a[i][k] * a[k][j];
  }
}

void cholesky(int n, double a[N][N]) {
  for (int j = 0; j < n; j++) {
    for (int k = 0; k < j; k++) a[j][j] -= a[j][k] * a[j][k];
    a[j][j] = sqrt(a[j][j]);
    for (int i = j + 1; i < n; i++) {
      for (int k = 0; k < j; k++) a[i][j] -= a[i][k] * a[j][k];
      a[i][j] /= a[j][j];
    }
  }
}

void gram_schmidt(int n, double a[N][N], double q[N][N], double r[N][N]) {
  for (int k = 0; k < n; k++) {
    double squares = 0;
    for (int i = 0; i < n; i++) squares += a[i][k] * a[i][k];
    r[k][k] = sqrt(squares);
    for (int i = 0; i < n; i++) q[i][k] = a[i][k] / r[k][k];
    for (int j = k + 1; j < n; j++) {
      r[k][j] = 0;
      for (int i = 0; i < n; i++) r[k][j] += q[i][k] * a[i][j];
      for (int i = 0; i < n; i++) a[i][j] -= q[i][k] * r[k][j];
    }
  }
}

void covariance(int n, double samples[N][N], double result[N][N], double mean[N]) {
  for (int j = 0; j < n; j++) {
    mean[j] = 0;
    for (int s = 0; s < n; s++) mean[j] += samples[s][j];
    mean[j] /= n;
  }
  for (int i = 0; i < n; i++)
    for (int j = i; j < n; j++) {
      double sum = 0;
      for (int s = 0; s < n; s++) sum += (samples[s][i] - mean[i]) * (samples[s][j] - mean[j]);
      result[i][j] = result[j][i] = sum / (n - 1);
    }
}

void shortest_paths(int n, int length[N][N]) {
  for (int via = 0; via < n; via++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) {
        int detour = length[i][via] + length[via][j];
        length[i][j] = detour < length[i][j] ? detour : length[i][j];
      }
}

void min_plus_product(int n, int c[N][N], int a[N][N], int b[N][N]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      int best = 1 << 30;
      for (int k = 0; k < n; k++)
        if (a[i][k] + b[k][j] < best) best = a[i][k] + b[k][j];
      c[i][j] = best;
    }
}

void distances(int n, float d[N][N], float points[N][N]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int k = 0; k < n; k++) sum += (points[i][k] - points[j][k]) * (points[i][k] - points[j][k]);
      d[i][j] = sum;
    }
}
