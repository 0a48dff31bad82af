// Computes the edit distance between a text and a search word, keeping one row of the table.
// text: range=97..104; word: len=20 range=97..104; letters: range=20..20
#include <stdint.h>

int32_t fuzzy_match_distance(long n, const uint8_t *text, const uint8_t *word, int32_t letters) {
  int row[33];
  for (int j = 0; j <= letters; j++) row[j] = j;
  for (int i = 1; i <= n; i++) {
    int diagonal = row[0];
    row[0] = i;
    for (int j = 1; j <= letters; j++) {
      int best = diagonal + (text[i - 1] != word[j - 1]);
      if (row[j] + 1 < best) best = row[j] + 1;
      if (row[j - 1] + 1 < best) best = row[j - 1] + 1;
      diagonal = row[j];
      row[j] = best;
    }
  }
  return row[letters];
}
