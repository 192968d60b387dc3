// Who may call the agent over TCP: a user with a certificate, or whoever has the token, who counts as the agent's user.
#pragma once

#include <grpcpp/security/auth_context.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/support/status.h>
#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "agent/keys.hpp"

namespace corbel::agent {

using header_map = std::multimap<grpc::string_ref, grpc::string_ref>;

// Nothing for a stranger.
std::optional<uid_t> tcp_caller(const grpc::AuthContext& connection, const header_map& headers,
                                const std::string& token);

// The refusal of a stranger's call.
grpc::Status stranger();

// For a port on which no service answers a stranger.
std::shared_ptr<grpc::ServerCredentials> credentials_from(const key_set& keys);

}  // namespace corbel::agent
