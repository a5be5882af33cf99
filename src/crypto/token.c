#include "crypto/token.h"

#include <openssl/err.h>
#include <openssl/provider.h>
#include <strings.h>

#define SCHEME "pkcs11:"

bool token_is_uri(const char *name)
{
    return name && strncasecmp(name, SCHEME, strlen(SCHEME)) == 0;
}

int token_check_uri(const char *uri)
{
    if (strcasestr(uri, "pin-value"))
        return fail(STATUS_USAGE,
                    "the pkcs11: URI holds a PIN, which process lists and CI logs would show\n"
                    "Drop pin-value, and give the PIN with --passphrase-file FILE or in "
                    "NVBUILD_PASSPHRASE.");
    return 0;
}

int token_connect(const char *uri)
{
    autoarena struct arena arena = {0};
    struct strings attributes = text_split(&arena, strchrnul(uri, '?'), "?&");

    TRY(token_check_uri(uri));
    /* The provider takes its module from its configuration or this variable, not from the URI. */
    list_each (attribute, &attributes) {
        const char *module = after_prefix(*attribute, "module-path=");
        if (module)
            setenv("PKCS11_PROVIDER_MODULE", module, 1);
    }
    /* Never unloaded: keys refer to it until the program ends. */
    if (OSSL_PROVIDER_available(NULL, "pkcs11") || OSSL_PROVIDER_try_load(NULL, "pkcs11", 1))
        return 0;
    ERR_clear_error();
    return fail(STATUS_OTHER,
                "OpenSSL has no pkcs11 provider\n"
                "Install the package pkcs11-provider (on Debian 12, from backports).");
}

const char *token_uri_for(struct arena *arena, const char *uri, const char *type)
{
    const char *path = uri + strlen(SCHEME), *query = strchrnul(path, '?');
    struct strings given =
        text_split(arena, arena_strndup(arena, path, (size_t)(query - path)), ";");
    struct strings kept = {0};

    list_each (attribute, &given)
        if (!starts_with(*attribute, "type="))
            list_add(arena, &kept, *attribute);
    list_add(arena, &kept, arena_printf(arena, "type=%s", type));
    return arena_printf(arena, SCHEME "%s%s", strings_join(arena, &kept, ";"), query);
}
