#include "server/security/security.hpp"

#include <filesystem>
#include <fstream>

#include "auth/key_file.hpp"
#include "config/settings.hpp"
#include "core/text.hpp"
#include "server/security/member_login.hpp"

namespace mayfly {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostFileBytes = size_t{1} << 20;

// Errors get the flag and the path in front.
template <typename Parse>
auto readSecretFile(std::string_view flag, const std::string& path, const Parse& parse) {
  try {
    std::ifstream file(path, std::ios::binary);
    std::string text(kMostFileBytes + 1, '\0');
    if (file) file.read(text.data(), static_cast<std::streamsize>(text.size()));
    if (!file && !file.eof()) fail(ErrorCode::BadValue, "{}", std::generic_category().message(errno));
    text.resize(static_cast<size_t>(file.gcount()));
    if (text.size() > kMostFileBytes) fail(ErrorCode::BadValue, "it is larger than 1 MB");
    if (text.find('\0') != std::string::npos) fail(ErrorCode::BadValue, "it is not UTF-8 text; is it saved as UTF-16?");
    return parse(std::string_view(text).substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
  } catch (const Error& error) {
    fail(error.code(), "{} {}: {}", flag, path, error.message());
  }
}

std::vector<Credential> readKeyFile(const std::string& path) {
  return readSecretFile("--keyFile", path, [&](std::string_view text) {
    if ((fs::status(path).permissions() & (fs::perms::group_all | fs::perms::others_all)) != fs::perms::none)
      fail(ErrorCode::BadValue, "its permissions are too open; `chmod 600` keeps it to its owner");
    return parseKeyFile(text);
  });
}

std::string parsePasswordFile(std::string_view text) {
  const std::string_view line = text.substr(0, text.find_last_not_of("\r\n") + 1);
  if (line.find_first_of("\r\n") != std::string_view::npos)
    fail(ErrorCode::BadValue, "it has several lines, and must hold the password alone");
  preparePassword(kScramSha256, "", line);
  return std::string(line);
}

UsersFile readProvisionedUsers(const Settings& settings) {
  UsersFile file;
  if (!settings.usersFile.empty()) file = readSecretFile("--users-file", settings.usersFile, UsersFile::parse);
  if (settings.rootUser.empty()) return file;
  file.addRoot(settings.rootUser,
               settings.rootPasswordFile.empty()
                   ? settings.rootPassword
                   : readSecretFile("--rootPasswordFile", settings.rootPasswordFile, parsePasswordFile));
  return file;
}

std::unique_ptr<TlsContexts> loadTls(const Settings& settings) {
  using Mode = TlsContexts::Mode;
  if (settings.tlsMode == "disabled") return nullptr;
  const Mode lenient = settings.tlsMode == "allowTLS" ? Mode::Allow : Mode::Prefer;
  const TlsContexts::Identity own{settings.tlsCertificateKeyFile, settings.tlsCertificateKeyFilePassword};
  const TlsContexts::Identity asMember{settings.tlsClusterFile, settings.tlsClusterPassword};
  return std::make_unique<TlsContexts>(TlsContexts::Options{
      .mode = settings.tlsMode == "requireTLS" ? Mode::Require : lenient,
      .accepting = own,
      .dialling = asMember.file.empty() ? own : asMember,
      .clientAuthorities = settings.tlsClusterCaFile.empty() ? settings.tlsCaFile : settings.tlsClusterCaFile,
      .serverAuthorities = settings.tlsCaFile,
      .revocations = settings.tlsCrlFile,
      .allowsMissingCertificates = settings.tlsAllowConnectionsWithoutCertificates,
      .allowsInvalidCertificates = settings.tlsAllowInvalidCertificates,
      .allowsInvalidHostnames = settings.tlsAllowInvalidHostnames,
      .allowsVersion12 = settings.tlsDisabledProtocols.find("TLS1_2") == std::string::npos,
      .allowsVersion13 = settings.tlsDisabledProtocols.find("TLS1_3") == std::string::npos});
}

User makeFounder(bool createsUsers) {
  using Kind = Resource::Kind;
  User founder;
  founder.privileges.add({Kind::Cluster}, "replSetConfigure replSetGetStatus");
  if (!createsUsers) return founder;
  founder.privileges.add({Kind::Named, "admin"}, "createUser grantRole");
  founder.privileges.add({Kind::Named, std::string(kExternalDatabase)}, "createUser");
  return founder;
}

}  // namespace

Security::Security(const Settings& settings)
    : isEnforced_(settings.auth),
      hasKeyFile_(!settings.keyFile.empty()),
      membersUseX509_(settings.clusterAuthMode == "x509"),
      tls_(loadTls(settings)),
      provisioned_(readProvisionedUsers(settings)),
      // With users on their way, nobody may get in ahead of them.
      founder_(makeFounder(provisioned_.users.empty())) {
  if (isEnforced_) memberKeys_ = hasKeyFile_ ? readKeyFile(settings.keyFile) : std::vector{makeUnsharedKey()};
  if (membersUseX509_ && (!tls_ || tls_->subject().organisation.empty())) {
    fail(ErrorCode::InvalidSSLConfiguration,
         "--clusterAuthMode x509 needs a certificate whose subject has an O, OU or DC, by which members know each "
         "other");
  }
}

bool Security::isMemberCertificate(const Subject& subject) const {
  return membersUseX509_ && !subject.organisation.empty() && subject.organisation == tls_->subject().organisation;
}

void Security::checkMemberCount(size_t members) const {
  if (members <= 1 || !isEnforced_ || hasKeyFile_ || membersUseX509_) return;
  fail(ErrorCode::InvalidReplicaSetConfig,
       "With login on, a set of several members needs --keyFile or --clusterAuthMode x509");
}

Transport::Credentials Security::credentials() const {
  Transport::Credentials credentials;
  if (tls_ && tls_->mode() != TlsContexts::Mode::Allow) credentials.tls = tls_.get();
  if (isEnforced_)
    credentials.logIn = [this] { return membersUseX509_ ? logInByCertificate() : logInByKey(memberKeys_); };
  return credentials;
}

void Security::makeEarlyUsers(const Parameters& parameters) {
  for (const UsersFile::Entry& entry : provisioned_.users) {
    const auto& [source, name, changes, isFromFile] = entry;
    User user{Directory().resolve(parseNames(*changes.roles, "role", name.database)), name, name.digest()};
    if (!user.privileges.allows(kCluster, "replSetConfigure")) continue;
    user.record = changes.applyTo({}, name, changes.deriveCredentials(name, parameters));
    user.restricted.push_back(user.record);
    earlyUsers_.emplace(name, std::make_shared<const User>(std::move(user)));
  }
}

std::shared_ptr<const User> Security::earlyUser(const AuthName& name) const {
  const auto found = earlyUsers_.find(name);
  return found != earlyUsers_.end() ? found->second : nullptr;
}

const User* Security::founder(const Directory& directory) {
  if (!directory.isEmpty()) closeLocalhostException();
  return isExceptionOpen_ ? &founder_ : nullptr;
}

}  // namespace mayfly
