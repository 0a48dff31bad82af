// Scores each pose of a docked probe by its clashes and attraction with the atoms of a protein.
// px: range=-10..10; py: range=-10..10; pz: range=-10..10; atom: len=4*24 range=-8..8; atoms: range=24..24
#include <math.h>
#include <stdint.h>

void pose_contact_energy(long n, float *restrict energy, const float *px, const float *py, const float *pz, const float *atom, int32_t atoms) {
  for (long p = 0; p < n; p++) {
    float e = 0;
    for (int a = 0; a < atoms; a++) {
      float dx = px[p] - atom[4 * a], dy = py[p] - atom[4 * a + 1], dz = pz[p] - atom[4 * a + 2];
      float d = sqrtf(dx * dx + dy * dy + dz * dz);
      if (d < 3.0f) e += 38.0f * (1.0f - d / 3.0f);
      else if (d < 8.0f) e += atom[4 * a + 3] * (8.0f - d) * 0.2f;
    }
    energy[p] = e;
  }
}
