#include "server/security/user_records.hpp"

#include <algorithm>

#include "auth/restrictions.hpp"
#include "core/text.hpp"
#include "server/state/parameters.hpp"

namespace mayfly {
namespace {

// SCRAM's block counter takes four of a hash's bytes, and mongod fills the rest.
constexpr size_t kSaltShortfall = 4;
constexpr size_t kMostNameBytes = 1024;

bool isChosen(const std::optional<ArrayView>& mechanisms, std::string_view name) {
  if (!mechanisms) return true;
  for (const Value each : *mechanisms) {
    if (each.isIdenticalTo(name)) return true;
  }
  return false;
}

void checkMechanisms(ArrayView mechanisms) {
  if (mechanisms.empty()) fail(ErrorCode::BadValue, "mechanisms field must not be empty");
  for (const Value name : mechanisms) {
    if (findScramMechanism(textOf(name)) == nullptr)
      fail(ErrorCode::BadValue, "Unknown auth mechanism {}", describe(name));
  }
}

void checkNewName(const AuthName& user) {
  if (user.database == "local") fail(ErrorCode::BadValue, "Cannot create users in the local database");
  if (user.name.empty() || user.name.size() > kMostNameBytes)
    fail(ErrorCode::BadValue, "A user's name has from 1 to {} bytes", kMostNameBytes);
  if (user.name.find('\0') != std::string::npos)
    fail(ErrorCode::InvalidNamespace, "A user's name cannot have null characters");
}

Document keepOnly(ArrayView mechanisms, DocView credentials) {
  for (const Value name : mechanisms) {
    if (!credentials.has(name.asString()))
      fail(ErrorCode::BadValue, "mechanisms field must be a subset of previously set mechanisms");
  }
  Builder kept;
  for (const Field& credential : credentials) {
    if (isChosen(mechanisms, credential.name)) kept.add({credential});
  }
  return Document(kept.finish());
}

}  // namespace

void UserChanges::check(const AuthName& user, bool isNew) const {
  const bool isExternal = user.database == kExternalDatabase;
  if (isNew) checkNewName(user);
  if (isNew && !password && !isExternal)
    fail(ErrorCode::BadValue, "Must provide a 'pwd' field for all user documents, except those on '$external'");
  if (password && isExternal)
    fail(ErrorCode::BadValue, "Cannot set the password for users defined on the '$external' database");
  if (!isNew && !password && !mechanisms && !roles && !restrictions && !customData)
    fail(ErrorCode::BadValue, "Must specify at least one field to update in updateUser");
  if (mechanisms) checkMechanisms(*mechanisms);
  if (restrictions) checkRestrictions(*restrictions);
  if (roles) parseNames(*roles, "role", user.database);
  if (!password) return;
  const bool hasSha256 = isChosen(mechanisms, kScramSha256.name);
  if (hasSha256 && !digestsPassword) fail(ErrorCode::BadValue, "Use of SCRAM-SHA-256 requires undigested passwords");
  preparePassword(hasSha256 ? kScramSha256 : kScramSha1, user.name, *password);
}

Document UserChanges::deriveCredentials(const AuthName& user, const Parameters& parameters) const {
  if (!password) return {};
  Builder out;
  const auto add = [&](const ScramMechanism& mechanism, int64_t iterations) {
    if (!isChosen(mechanisms, mechanism.name)) return;
    Credential::derive(mechanism.hash,
                       digestsPassword ? preparePassword(mechanism, user.name, *password) : std::string(*password),
                       randomBytes(hashBytes(mechanism.hash) - kSaltShortfall), static_cast<int32_t>(iterations))
        .addTo(out, mechanism);
  };
  add(kScramSha1, parameters.scramIterationCount);
  add(kScramSha256, parameters.scramSha256IterationCount);
  return Document(out.finish());
}

bool UserChanges::hasPasswordOf(const Document& record) const {
  if (!password) return objectOrEmpty(record["credentials"]).has("external");
  return std::ranges::any_of(std::array{kScramSha256, kScramSha1}, [&](const ScramMechanism& mechanism) {
    const auto stored = Credential::stored(record["credentials"], mechanism);
    if (!stored) return false;
    const std::string prepared = preparePassword(mechanism, textOf(record["user"]), *password);
    return areEqualSecrets(Credential::derive(mechanism.hash, prepared, stored->salt, stored->iterations).storedKey,
                           stored->storedKey);
  });
}

Document UserChanges::applyTo(const Document& record, const AuthName& user, const Document& credentials) const {
  Document changed = record;
  if (!record) {
    changed = Document::of({{"_id", user.id()},
                            {"userId", Uuid::generate()},
                            {"user", user.name},
                            {"db", user.database},
                            {"credentials", Document::of({{"external", true}}).view()}});
  }
  const bool onlyNarrows = record && mechanisms && !credentials;
  const Document kept = onlyNarrows ? keepOnly(*mechanisms, objectOrEmpty(record["credentials"])) : credentials;
  changed = withFields(changed, {{"credentials", kept.value()},
                                 {"authenticationRestrictions", restrictions ? Value(*restrictions) : Value()},
                                 {"customData", customData ? Value(*customData) : Value()}});
  return roles ? withRoles(changed, parseNames(*roles, "role", user.database)) : changed;
}

Document withFields(const Document& record, std::initializer_list<Field> fields) {
  Builder out;
  for (const Field& field : record.view()) {
    const Field* given = std::ranges::find(fields, field.name, &Field::name);
    out.add({given != fields.end() && !given->value.isMissing() ? *given : field});
  }
  for (const Field& field : fields) {
    if (!record.view().has(field.name)) out.add({field});
  }
  return Document(out.finish());
}

Document withRoles(const Document& record, const AuthNames& roles) {
  Builder list;
  addNames(list, "roles", "role", roles);
  return withFields(record, {list.finish().first()});
}

}  // namespace mayfly
