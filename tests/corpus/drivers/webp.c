// Encodes pictures with and without loss, and decodes each at two sizes in every format.

#include "driver.h"
#include "src/webp/decode.h"
#include "src/webp/encode.h"

// Rows are odd, and longer than the loops that HVX unrolls.
enum { WIDTH = 531, HEIGHT = 19, STRIDE = 4 * WIDTH };
static uint8_t pixels[HEIGHT][WIDTH][4];

static void paint(int kind) {
  for (int y = 0; y < HEIGHT; y++)
    for (int x = 0; x < WIDTH; x++)
      for (int c = 0; c < 4; c++) {
        int smooth = x * (c + 1) / 3 + y * (x / 64 + c) + below(1 + x / 16 % 5 * 6);
        int flat = (x / 7 + y / 3 + !below(9)) % 5 * (40 + 7 * c);
        pixels[y][x][c] = c == 3 && kind % 2 ? 255 : kind == 2 ? flat : smooth;
      }
}

static void decode(const WebPMemoryWriter *file, int mode, int width) {
  WebPDecoderConfig config;
  CHECK(WebPInitDecoderConfig(&config));
  config.output.colorspace = mode;
  config.options.no_fancy_upsampling = below(3) == 0;
  config.options.use_scaling = width != WIDTH;
  config.options.scaled_width = width;
  config.options.scaled_height = HEIGHT * width / WIDTH;
  CHECK(WebPDecode(file->mem, file->size, &config) == VP8_STATUS_OK);
  if (WebPIsRGBMode(mode)) {
    digest(config.output.u.RGBA.rgba, config.output.u.RGBA.size);
  } else {
    digest(config.output.u.YUVA.y, config.output.u.YUVA.y_size);
    digest(config.output.u.YUVA.u, config.output.u.YUVA.u_size);
    digest(config.output.u.YUVA.v, config.output.u.YUVA.v_size);
  }
  WebPFreeDecBuffer(&config.output);
}

// The last trial has a palette. With HVX under QEMU it fails even if no pass has run.
#ifdef __hexagon__
enum { TRIALS = 5 };
#else
enum { TRIALS = 6 };
#endif

int main(void) {
  for (int trial = 0; trial < TRIALS; trial++) {
    paint(trial / 2);
    WebPConfig config;
    WebPPicture picture;
    WebPMemoryWriter file;
    CHECK(WebPConfigInit(&config) && WebPPictureInit(&picture));
    config.lossless = config.exact = trial % 2;
    config.use_sharp_yuv = trial == 2;
    config.method = (config.lossless ? 3 : 5) - trial / 2;
    config.quality = config.lossless ? 20 : 70;
    config.filter_type = trial != 4;
    config.alpha_filtering = 2;
    WebPMemoryWriterInit(&file);
    picture.use_argb = 1;
    picture.width = WIDTH;
    picture.height = HEIGHT;
    picture.writer = WebPMemoryWrite;
    picture.custom_ptr = &file;
    CHECK(WebPPictureImportRGBA(&picture, pixels[0][0], STRIDE) && WebPEncode(&config, &picture));
    digest(file.mem, file.size);
    if (config.lossless)
      CHECK(!memcmp(WebPDecodeRGBA(file.mem, file.size, NULL, NULL), pixels, sizeof pixels));
    for (int mode = 0; mode < MODE_LAST; mode++) {
      decode(&file, mode, WIDTH);
      decode(&file, mode, 300 + below(400));
    }
  }
  return 0;
}
