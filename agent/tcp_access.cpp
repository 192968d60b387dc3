// TLS, and a gate before each call.
#include "agent/tcp_access.hpp"

#include <grpcpp/security/auth_metadata_processor.h>
#include <unistd.h>

#include <utility>
#include <vector>

#include "agent/users.hpp"

namespace corbel::agent {
namespace {

// Stands before every service on a TCP port, gRPC's own too.
class gate final : public grpc::AuthMetadataProcessor {
 public:
  explicit gate(std::string token) : token_(std::move(token)) {}

  grpc::Status Process(const InputMetadata& headers, grpc::AuthContext* connection, OutputMetadata* /*consumed*/,
                       OutputMetadata* /*response*/) override {
    return tcp_caller(*connection, headers, token_) ? grpc::Status::OK : stranger();
  }

 private:
  std::string token_;
};

}  // namespace

grpc::Status stranger() {
  return {grpc::StatusCode::UNAUTHENTICATED, "the call has no valid token, and no certificate of a user of this host"};
}

// TLS has already checked the certificate, if there is one.
std::optional<uid_t> tcp_caller(const grpc::AuthContext& connection, const header_map& headers,
                                const std::string& token) {
  if (const std::vector<grpc::string_ref> names = connection.FindPropertyValues("x509_common_name");
      names.size() == 1) {
    return find_user(std::string(names.front().data(), names.front().size()));
  }
  const auto header = headers.find("authorization");
  if (token.empty() || header == headers.end() ||
      !is_same_secret({header->second.data(), header->second.size()}, "Bearer " + token)) {
    return std::nullopt;
  }
  return ::geteuid();
}

std::shared_ptr<grpc::ServerCredentials> credentials_from(const key_set& keys) {
  grpc::SslServerCredentialsOptions options(keys.authority.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                                                   : GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = keys.authority;
  options.pem_key_cert_pairs.push_back({keys.private_key, keys.certificate});
  std::shared_ptr<grpc::ServerCredentials> made = grpc::SslServerCredentials(options);
  made->SetAuthMetadataProcessor(std::make_shared<gate>(keys.token));
  return made;
}

}  // namespace corbel::agent
