#include "oci/registry.h"

#define PAYLOAD_TYPE "application/vnd.in-toto+json"

/* DSSE signs the type too, so a signature cannot be passed off as one of another kind of file. */
static void encode_for_signing(const void *payload, size_t size, struct buffer *ret)
{
    buffer_printf(ret, "DSSEv1 %zu " PAYLOAD_TYPE " %zu ", strlen(PAYLOAD_TYPE), size);
    buffer_append(ret, payload, size);
}

static const char *key_hint(struct arena *arena, const X509 *certificate)
{
    unsigned char *der = NULL, hash[32];
    const int size = i2d_PUBKEY(X509_get0_pubkey(certificate), &der);

    hex_to_bytes(sha256_of(must_allocate(der), (size_t)size).hex, hash, sizeof(hash));
    OPENSSL_free(der);
    return base64_encode(arena, hash, sizeof(hash));
}

int bundle_make(struct arena *arena, const struct signer *signer, const struct statement *statement,
                const char **ret)
{
    autobuffer struct buffer message = {0};
    autobuffer struct buffer signature = {0};
    autojson json_t *json = must_allocate(
        json_pack("{ss s[{so s{ss}}] ss sO}", "_type", "https://in-toto.io/Statement/v1", "subject",
                  "name", json_text(statement->subject), "digest", "sha256", statement->sha256,
                  "predicateType", statement->type, "predicate", statement->predicate));
    autofree char *payload = must_allocate(json_dumps(json, JSON_COMPACT));

    encode_for_signing(payload, strlen(payload), &message);
    TRY(raw_signature_make(signer, message.data, message.size, &signature));
    autojson json_t *bundle = must_allocate(json_pack(
        "{ss s{s{ss}} s{ss ss s[{ss}]}}", "mediaType", BUNDLE_MEDIA_TYPE, "verificationMaterial",
        "publicKey", "hint", key_hint(arena, signer->certificate), "dsseEnvelope", "payload",
        base64_encode(arena, payload, strlen(payload)), "payloadType", PAYLOAD_TYPE, "signatures",
        "sig", base64_encode(arena, signature.data, signature.size)));
    *ret = json_render(arena, bundle);
    return 0;
}

/* Returns the statement, or NULL. */
static json_t *open_envelope(const char *bundle, struct buffer *payload, struct buffer *signature)
{
    autojson json_t *json = json_loads(bundle, JSON_REJECT_DUPLICATES, NULL);
    const char *type, *content, *seal;

    if (json_unpack(json, "{s{ss ss s[{ss}]}}", "dsseEnvelope", "payloadType", &type, "payload",
                    &content, "signatures", "sig", &seal) < 0 ||
        !text_equal(type, PAYLOAD_TYPE) || !base64_decode(content, payload) ||
        !base64_decode(seal, signature))
        return NULL;
    return json_loadb(buffer_text(payload), payload->size, JSON_REJECT_DUPLICATES, NULL);
}

json_t *bundle_predicate(const char *bundle)
{
    autobuffer struct buffer payload = {0};
    autobuffer struct buffer signature = {0};
    autojson json_t *statement = open_envelope(bundle, &payload, &signature);

    return json_incref(json_object_get(statement, "predicate"));
}

const char *bundle_check(const char *bundle, const X509 *certificate, const char *type,
                         const char *sha256)
{
    autobuffer struct buffer payload = {0};
    autobuffer struct buffer signature = {0};
    autobuffer struct buffer message = {0};
    autojson json_t *statement = open_envelope(bundle, &payload, &signature);
    const char *said_type, *said_sha256;

    if (json_unpack(statement, "{ss s[{s{ss}}]}", "predicateType", &said_type, "subject", "digest",
                    "sha256", &said_sha256) < 0)
        return "it is not a Sigstore bundle, or is damaged";
    encode_for_signing(payload.data, payload.size, &message);
    if (!raw_signature_holds(certificate, message.data, message.size, signature.data,
                             signature.size))
        return "it is signed by another key, or was changed";
    if (!text_equal(said_type, type))
        return "it holds another kind of statement";
    return text_equal(said_sha256, sha256) ? NULL : "it vouches for other content";
}
