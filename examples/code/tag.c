/* Two comparisons of a tag of 16 bytes. tag.twin says how to check them. */
#include <stdint.h>

int verify_early(const uint8_t *tag, const uint8_t *guess) {
  for (int i = 0; i < 16; i++)
    if (tag[i] != guess[i])
      return 0;
  return 1;
}

int verify(const uint8_t *tag, const uint8_t *guess) {
  uint32_t difference = 0;
  for (int i = 0; i < 16; i++)
    difference |= tag[i] ^ guess[i];
  return (difference - 1) >> 31;
}
