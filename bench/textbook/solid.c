// Nests on n x n x n arrays.
// sizes: 28 150
// rank: 3
enum { STEPS = 2 };

void heat(int n, double a[N][N][N], double b[N][N][N]) {
  for (int t = 0; t < STEPS; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        for (int k = 1; k < n - 1; k++)
          b[i][j][k] = 0.4 * a[i][j][k] + 0.1 * (a[i - 1][j][k] + a[i + 1][j][k] + a[i][j - 1][k] + a[i][j + 1][k] +
                                                 a[i][j][k - 1] + a[i][j][k + 1]);
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        for (int k = 1; k < n - 1; k++) a[i][j][k] = b[i][j][k];
  }
}

void tensor_times_matrix(int n, double t[N][N][N], double m[N][N], double row[N]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      for (int p = 0; p < n; p++) {
        row[p] = 0;
        for (int k = 0; k < n; k++) row[p] += t[i][j][k] * m[k][p];
      }
      for (int p = 0; p < n; p++) t[i][j][p] = row[p];
    }
}

// One output map of a convolutional layer, from n input maps.
void convolve_maps(int n, float out[N][N], float in[N][N][N], float weight[N][3][3]) {
  for (int y = 0; y < n - 2; y++)
    for (int x = 0; x < n - 2; x++) {
      float sum = 0;
      for (int map = 0; map < n; map++)
        for (int u = 0; u < 3; u++)
          for (int v = 0; v < 3; v++) sum += weight[map][u][v] * in[map][y + u][x + v];
      out[y][x] = sum > 0 ? sum : 0;
    }
}
