#include <sys/mman.h>

#include "base/binary/bytes.h"
#include "base/files/file.h"
#include "runtime/perf_files/jitdump.h"
#include "runtime/perf_files/perf_map.h"
#include "unit.h"

enum {
    FUNCTIONS = 3,
    HEADER_SIZE = 40,
    LOAD_SIZE = 60
};

static GByteArray *make_dump(void)
{
    GByteArray *dump = g_byte_array_new();
    const uint32_t header[] = {0x4a695444, 1, HEADER_SIZE, 62, 0, 1, 0, 0, 0, 0};
    g_byte_array_append(dump, (const uint8_t *)header, sizeof header);
    for (uint64_t i = 1; i <= FUNCTIONS; i++) {
        const uint64_t fields[] = {(uint64_t)LOAD_SIZE << 32, i, 0, i << 12, i << 12, 2, i};
        g_byte_array_append(dump, (const uint8_t *)fields, sizeof fields);
        bytes_put_unsigned(dump, 'a' + i, 2);
        bytes_put_unsigned(dump, 0xc390, 2);
    }
    return dump;
}

static size_t read_functions(struct jitdump_reader *reader, size_t count)
{
    for (struct jitdump_function function; jitdump_next(reader, &function);) {
        count++;
        assert_int_equal(function.address, count << 12);
        assert_int_equal(function.label.function.name[0], 'a' + count);
        g_autoptr(GBytes) bytes = jitdump_read_bytes(reader->file, &function.records);
        assert_memory_equal(g_bytes_get_data(bytes, NULL), "\x90\xc3", 2);
    }
    return count;
}

UNIT_TEST(a_dump_cut_at_any_byte_gives_its_whole_records_and_resumes)
{
    g_autoptr(GByteArray) dump = make_dump();
    for (size_t cut = 0; cut <= dump->len; cut++) {
        struct jitdump_file *file = jitdump_file_from_fd(memfd_create("dump", 0));
        AUTO_CLEAR(jitdump_reader) reader;
        jitdump_reader_init(&reader, file);
        jitdump_file_release(file);

        assert_true(file_write_all(reader.file->fd, dump->data, cut));
        size_t count = read_functions(&reader, 0);
        assert_int_equal(count, cut < HEADER_SIZE ? 0 : (cut - HEADER_SIZE) / LOAD_SIZE);
        g_autofree char *stop = jitdump_describe_stop(&reader);
        assert_int_equal(stop == NULL, cut == HEADER_SIZE + count * LOAD_SIZE);

        assert_true(file_write_all(reader.file->fd, dump->data + cut, dump->len - cut));
        assert_int_equal(read_functions(&reader, count), FUNCTIONS);
        assert_int_equal(reader.stop, JITDUMP_AT_END);
    }
}

UNIT_TEST(half_a_map_line_waits_for_its_end)
{
    const char *line = "1000 20 first\n2000 30 second half\n";
    struct span text = {line, strlen(line) - strlen("half\n")};
    struct perf_map_reader reader = {0};
    struct perf_map_entry entry;
    assert_true(perf_map_next(&reader, &text, false, &entry));
    assert_false(perf_map_next(&reader, &text, false, &entry));
    text.length += strlen("half\n");
    assert_true(perf_map_next(&reader, &text, false, &entry));
    assert_int_equal(entry.address, 0x2000);
    assert_int_equal(entry.name.length, strlen("second half"));
    assert_int_equal(reader.rejected, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dump_cut_at_any_byte_gives_its_whole_records_and_resumes),
        cmocka_unit_test(half_a_map_line_waits_for_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
