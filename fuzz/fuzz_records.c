/* The records of a recording, which checksums keep a fuzzer from reaching through the file. */
#include <zlib.h>
#include <zstd.h>

#include "base/binary/bytes.h"
#include "profile/recording/format.h"
#include "profile/recording/reader.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree uint8_t *stored = g_malloc(ZSTD_compressBound(size));
    size_t stored_size = ZSTD_compress(stored, ZSTD_compressBound(size), data, size, -10);
    GByteArray *file = g_byte_array_new();
    g_byte_array_append(file, (const uint8_t *)RECORDING_MAGIC, RECORDING_MAGIC_SIZE);
    bytes_put_unsigned(file, RECORDING_VERSION, 4);
    bytes_put_unsigned(file, stored_size, 4);
    bytes_put_unsigned(file, size, 4);
    bytes_put_unsigned(file, crc32(crc32(0, file->data + file->len - 8, 8), stored, stored_size),
                       4);
    g_autoptr(GBytes) content =
        g_byte_array_free_to_bytes(g_byte_array_append(file, stored, stored_size));

    AUTO(profile) profile = profile_create();
    if (recording_read(content, false, "input", profile, NULL))
        fuzz_show_profile(profile, size);
    return 0;
}
