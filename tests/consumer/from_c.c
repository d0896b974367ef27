/* Rotates (1, 0) by 131,072 radians, from C99. */

#include <math.h>
#include <posenc/c_api.h>
#include <stddef.h>

int main(void) {
  float head[2] = {1, 0};
  const int64_t shape[] = {1, 1, 2};
  const posenc_view x = posenc_make_view(head, POSENC_F32, 3, shape, NULL);
  const posenc_positions at = posenc_starting_at(131072);
  posenc_rotary_spec spec;
  posenc_rotary* rotary = NULL;
  posenc_rotary_encoding encoding;
  posenc_rotary_spec_init(&spec);
  spec.head_dim = 2;
#ifdef WITH_CONFIG
  static const char config[] = "{\"model_type\": \"llama\", \"head_dim\": 2}";
  if (posenc_rotary_from_config(config, sizeof config - 1, -1, 0, NULL, &rotary).code != POSENC_OK) return 1;
#else
  if (posenc_rotary_create(&spec, &rotary).code != POSENC_OK) return 1;
#endif
  posenc_rotary_encoding_init(&encoding, rotary);
  if (posenc_rotate(&encoding, &at, &x, &x, NULL).code != POSENC_OK) return 1;
  posenc_rotary_destroy(rotary);
  return fabs(head[0] - cos(131072)) < 0x1p-22 && fabs(head[1] - sin(131072)) < 0x1p-22 ? 0 : 1;
}
