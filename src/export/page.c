#include "export/page.h"

#include <glib.h>
#include <stdint.h>

/* Joined, the modules need no imports. */
static char *without_imports(const char *script)
{
    g_autoptr(GRegex) imports =
        g_regex_new("^import [^;]*;\n", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(imports, script, -1, 0, "", 0, NULL);
}

static char *permit_script(const char *script)
{
    uint8_t digest[32];
    gsize size = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const uint8_t *)script, -1);
    g_checksum_get_digest(checksum, digest, &size);
    g_autofree char *hash = g_base64_encode(digest, size);
    return g_strdup_printf("; script-src 'sha256-%s'", hash);
}

void page_begin(const struct page_parts *parts, FILE *stream)
{
    g_autofree char *script = parts->script ? without_imports(parts->script) : NULL;
    g_autofree char *permit = script ? permit_script(script) : NULL;
    fprintf(stream,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "img-src data:; style-src 'unsafe-inline'%s\">\n"
            "<title>%s</title>\n<link rel=\"icon\" href=\"data:,\">\n<style>\n%s</style>\n%s",
            permit ?: "", parts->title, parts->styles, parts->body ?: "");
    if (script)
        fprintf(stream, "<script type=\"module\">%s</script>\n", script);
}
