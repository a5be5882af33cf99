/* Keys that stay in a PKCS#11 token, reached through OpenSSL's pkcs11 provider. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Whether a key's or certificate's name is a pkcs11: URI, and not a path. */
bool token_is_uri(const char *name);

/* Refuses a URI with a PIN in it, without repeating it. After this, messages may show the URI. */
int token_check_uri(const char *uri);

/* Loads the provider, for the URI's module-path if it has one. */
int token_connect(const char *uri);

/* The URI for another `type` of object, such as "cert", with the same label or id. */
const char *token_uri_for(struct arena *arena, const char *uri, const char *type);
