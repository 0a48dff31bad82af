// Compresses a file at many levels, with and without a trained dictionary. Writes each frame, and fails unless it
// decompresses to the input.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zdict.h>
#include <zstd.h>

enum { MOST = 3 << 20, SAMPLE = 2000, SAMPLES = 400 };
static char input[MOST], frame[2 * MOST], output[MOST], dictionary[16 << 10];

static void round_trip(const char *data, size_t size, int level, size_t dictionary_size) {
    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    ZSTD_DCtx *decompressor = ZSTD_createDCtx();
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_enableLongDistanceMatching, level % 4 == 3);
    ZSTD_CCtx_loadDictionary(compressor, dictionary, dictionary_size);
    size_t packed = ZSTD_compress2(compressor, frame, sizeof frame, data, size);
    if (ZSTD_isError(packed)) exit(1);
    size_t unpacked = ZSTD_decompress_usingDict(decompressor, output, MOST, frame, packed, dictionary, dictionary_size);
    if (unpacked != size || memcmp(data, output, size)) exit(1);
    fwrite(frame, 1, packed, stdout);
    ZSTD_freeCCtx(compressor);
    ZSTD_freeDCtx(decompressor);
}

int main(int count, char **arguments) {
    size_t size = fread(input, 1, MOST, fopen(arguments[1], "rb")), sizes[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) sizes[i] = SAMPLE;
    size_t trained = ZDICT_trainFromBuffer(dictionary, sizeof dictionary, input, sizes, SAMPLES);
    if (size < MOST || ZDICT_isError(trained)) return 1;
    for (int level = -2; level <= 19; level++) {
        round_trip(input, level < 13 ? size : size / 8, level, 0);
        for (size_t small = 0; small < 40000; small = small * 3 / 2 + 1) round_trip(input + size / 2, small, level, small % 2 * trained);
    }
}
