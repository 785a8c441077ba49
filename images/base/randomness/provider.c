// An OpenSSL provider whose random generator has no state: it asks the kernel for every byte. A
// copy of a process therefore cannot repeat the original's keys, nonces and ids.

#include <errno.h>
#include <limits.h>
#include <openssl/core.h>
#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <stdint.h>
#include <string.h>
#include <sys/random.h>

static void* new_context(void* provider, void* parent, const OSSL_DISPATCH* parent_calls) {
  static char context;
  return &context;
}

// It stands in for functions of several types, none of which has anything to do.
static int succeed(void) { return 1; }

static int generate(void* context, unsigned char* out, size_t bytes, unsigned strength, int fresh,
                    const unsigned char* extra, size_t extra_bytes) {
  while (bytes > 0) {
    const ssize_t count = getrandom(out, bytes, 0);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return 0;
    out += count;
    bytes -= count;
  }
  return 1;
}

// By hand, since the provider must load into any build of OpenSSL 3 and so links to none.
static int get_parameters(void* context, OSSL_PARAM* parameter) {
  for (; parameter->key != NULL; ++parameter) {
    uint64_t value = 0;
    if (strcmp(parameter->key, OSSL_RAND_PARAM_STATE) == 0) value = EVP_RAND_STATE_READY;
    if (strcmp(parameter->key, OSSL_RAND_PARAM_STRENGTH) == 0) value = 256;
    if (strcmp(parameter->key, OSSL_RAND_PARAM_MAX_REQUEST) == 0) value = INT_MAX;
    if (value == 0 || parameter->data == NULL) continue;
    const uint32_t narrow = value;
    if (parameter->data_size != sizeof value && parameter->data_size != sizeof narrow) return 0;
    memcpy(parameter->data, parameter->data_size == sizeof value ? (const void*)&value : &narrow,
           parameter->data_size);
    parameter->return_size = parameter->data_size;
  }
  return 1;
}

typedef void (*Function)(void);

static const OSSL_DISPATCH generator[] = {{OSSL_FUNC_RAND_NEWCTX, (Function)new_context},
                                          {OSSL_FUNC_RAND_FREECTX, (Function)succeed},
                                          {OSSL_FUNC_RAND_INSTANTIATE, (Function)succeed},
                                          {OSSL_FUNC_RAND_UNINSTANTIATE, (Function)succeed},
                                          {OSSL_FUNC_RAND_RESEED, (Function)succeed},
                                          {OSSL_FUNC_RAND_ENABLE_LOCKING, (Function)succeed},
                                          {OSSL_FUNC_RAND_LOCK, (Function)succeed},
                                          {OSSL_FUNC_RAND_UNLOCK, (Function)succeed},
                                          {OSSL_FUNC_RAND_GENERATE, (Function)generate},
                                          {OSSL_FUNC_RAND_GET_CTX_PARAMS, (Function)get_parameters},
                                          {0, NULL}};

// Under the name of OpenSSL's own, which then serves wherever this provider is missing.
static const OSSL_ALGORITHM* query(void* provider, int operation, int* no_cache) {
  static const OSSL_ALGORITHM generators[] = {{"CTR-DRBG", "provider=paddock", generator}, {NULL}};
  *no_cache = 0;
  return operation == OSSL_OP_RAND ? generators : NULL;
}

static int name_provider(void* provider, OSSL_PARAM* parameter) {
  static const char name[] = "Paddock's random generator";
  for (; parameter->key != NULL; ++parameter) {
    if (strcmp(parameter->key, OSSL_PROV_PARAM_NAME) != 0 ||
        parameter->data_type != OSSL_PARAM_UTF8_PTR || parameter->data == NULL)
      continue;
    *(const char**)parameter->data = name;
    parameter->return_size = sizeof name - 1;
  }
  return 1;
}

int OSSL_provider_init(const OSSL_CORE_HANDLE* core, const OSSL_DISPATCH* in,
                       const OSSL_DISPATCH** out, void** provider) {
  static const OSSL_DISPATCH calls[] = {{OSSL_FUNC_PROVIDER_QUERY_OPERATION, (Function)query},
                                        {OSSL_FUNC_PROVIDER_GET_PARAMS, (Function)name_provider},
                                        {0, NULL}};
  *out = calls;
  *provider = (void*)core;
  return 1;
}
