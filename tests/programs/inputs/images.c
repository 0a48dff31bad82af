// Encodes images of several formats, widths and channels, and prints a hash of each way to decode them.
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>
#include <stdint.h>

enum { HEIGHT = 11, MOST = 301 * HEIGHT * 4 };
static const char *const formats[] = {"png", "jpeg", "bmp", "tga", "hdr", "pnm"};
static unsigned char pixels[2 * MOST], file[16 * MOST];
static float floats[MOST];
static int size;

static void append(void *context, void *data, int count) {
    memcpy(file + size, data, count);
    size += count;
}

static void encode(int format, int width, int channels) {
    size = 0;
    stbi_write_force_png_filter = (width + channels) % 6 - 1;
    stbi_write_tga_with_rle = width % 2;
    switch (format) {
    case 0: stbi_write_png_to_func(append, 0, width, HEIGHT, channels, pixels, 0); break;
    case 1: stbi_write_jpg_to_func(append, 0, width, HEIGHT, channels, pixels, width % 2 ? 95 : 70); break;
    case 2: stbi_write_bmp_to_func(append, 0, width, HEIGHT, channels, pixels); break;
    case 3: stbi_write_tga_to_func(append, 0, width, HEIGHT, channels, pixels); break;
    case 4: stbi_write_hdr_to_func(append, 0, width, HEIGHT, channels, floats); break;
    default:
        size = sprintf((char *)file, "P%d %d %d 255\n", channels < 3 ? 5 : 6, width, HEIGHT);
        append(0, pixels, width * HEIGHT * (channels < 3 ? 1 : 3));
    }
}

static void print_hash(void *image, int bytes) {
    if (!image) exit(1);
    uint64_t hash = 0;
    for (int i = 0; i < bytes; i++) hash = hash * 1099511628211 + ((unsigned char *)image)[i];
    printf(" %llx", (unsigned long long)hash);
    stbi_image_free(image);
}

static void decode(int wanted) {
    int width, height, channels;
    stbi_set_flip_vertically_on_load(wanted % 2);
    void *image = stbi_load_from_memory(file, size, &width, &height, &channels, wanted);
    int samples = width * height * (wanted ? wanted : channels);
    print_hash(image, samples);
    print_hash(stbi_load_16_from_memory(file, size, &width, &height, &channels, wanted), 2 * samples);
    print_hash(stbi_loadf_from_memory(file, size, &width, &height, &channels, wanted), 4 * samples);
}

int main(void) {
    const int widths[] = {1, 7, 16, 33, 64, 130, 301};
    for (int i = 0; i < MOST; i++) {
        pixels[i] = i / 5 + (uint32_t)i * 2654435761u % (i / 700 % 2 ? 256 : 9);
        floats[i] = pixels[i] / 100.0f;
    }
    for (int format = 0; format < 6; format++)
        for (int w = 0; w < 7; w++)
            for (int channels = 1; channels <= 4; channels++) {
                encode(format, widths[w], channels);
                for (int wanted = 0; wanted <= 4; wanted++) {
                    printf("%s, width %d, %d channels as %d:", formats[format], widths[w], channels, wanted);
                    decode(wanted);
                    printf("\n");
                }
            }
}
