/* A stream of .NET's events, as its diagnostics socket sends them. */
#include "runtime/dotnet/nettrace.h"
#include "support.h"

static void visit(G_GNUC_UNUSED void *context, const struct nettrace_method *method)
{
    g_free(g_strconcat(method->type, method->name, method->signature, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct nettrace_reader reader = {.visit = visit};
    size_t taken = nettrace_read(&reader, data, size / 2);
    g_assert_true(taken <= size / 2);
    nettrace_read(&reader, data + taken, size - taken);
    return 0;
}
