// Visit: one HTTP request as a client of the database. Commands that it runs pass the same gate as any other's.
// Belongs to the thread that made it, which it may block.
#pragma once

#include "core/thread_runner.hpp"
#include "server/dashboard/observer.hpp"
#include "server/dashboard/web_login.hpp"
#include "server/node.hpp"

namespace mayfly {

inline constexpr std::string_view kDashboardAppName = "Mayfly dashboard";

// What all visits share.
struct Premises {
  Node& node;
  WebLogin login{node};
  Observer observer{node};
};

class Visit {
 public:
  // Throws AuthenticationFailed.
  Visit(Premises& shared, const HttpRequest& asked);

  bool may(const Target& target, Actions actions) const;
  // Throws Unauthorized, saying what is lacking.
  void require(const Target& target, Actions actions) const;
  // Throws the command's error.
  Document run(std::string_view database, DocView command);

  // From the parameter `database`, if the user may watch all of it.
  std::string_view bus() const;
  // The request's JSON.
  Document body() const;

  Premises& premises;
  Node& node;
  const HttpRequest& request;

 private:
  ThreadRunner runner_;
  Client client_;

 public:
  Operation operation{runner_};
};

HttpResponse jsonResponse(DocView fields, int status = 200);
std::string toJson(DocView fields);

}  // namespace mayfly
