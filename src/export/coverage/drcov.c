/* DynamoRIO's list of the blocks that ran, which Lighthouse and similar plug-ins read. */
#include <inttypes.h>

#include "base/binary/bytes.h"
#include "export/coverage/coverage_export.h"

enum {
    RECORD_SIZE = 8
};

static void put_block(GByteArray *records, uint64_t offset, uint64_t size, size_t module)
{
    for (uint64_t done = 0; done < size && offset + done <= UINT32_MAX; done += UINT16_MAX) {
        bytes_put_unsigned(records, offset + done, 4);
        bytes_put_unsigned(records, MIN(size - done, UINT16_MAX), 2);
        bytes_put_unsigned(records, module, 2);
    }
}

static bool write_drcov(const struct coverage *coverage,
                        G_GNUC_UNUSED const struct export_options *options, FILE *stream,
                        G_GNUC_UNUSED GError **error)
{
    fprintf(stream,
            "DRCOV VERSION: 2\nDRCOV FLAVOR: drcov\nModule Table: version 2, count %u\n"
            "Columns: id, base, end, entry, path\n",
            coverage->modules->len);
    g_autoptr(GByteArray) records = g_byte_array_new();
    size_t id = 0;
    FOR_EACH_IN (coverage->modules, struct coverage_module, module) {
        uint64_t end = module->base;
        FOR_EACH_IN (module->functions, struct coverage_function, function) {
            const struct profile_code *code = coverage_code(coverage, function);
            end = MAX(end, code->address + code->size);
            FOR_EACH_IN (function->blocks, struct coverage_block, block)
                if (coverage_ran(block->count))
                    put_block(records, code->address + block->offset - module->base, block->size,
                              id);
        }
        fprintf(stream, "%zu, 0x%016" PRIx64 ", 0x%016" PRIx64 ", 0x0000000000000000, %s\n", id++,
                module->base, end, module->path);
    }
    fprintf(stream, "BB Table: %u bbs\n", records->len / RECORD_SIZE);
    if (records->len)
        fwrite(records->data, 1, records->len, stream);
    return true;
}

const struct coverage_format coverage_drcov = {"drcov", {".drcov"}, write_drcov, PACKING_BINARY};
