// /api/consumers, and pausing and resuming them. The commands of those names do the work, and check the privileges.
#include "core/arguments.hpp"
#include "server/dashboard/routes.hpp"

namespace mayfly {
namespace {

HttpResponse steer(Visit& visit, std::string_view command) {
  const Document body = visit.body();
  Value appName;
  Value host;
  Value ns;
  Value reason;
  readArguments("", body.view(), {{"appName", appName}, {"host", host}, {"namespace", ns}, {"reason", reason}});
  const Document reply = visit.run(
      "admin",
      Document::of({{command, 1}, {"appName", appName}, {"host", host}, {"namespace", ns}, {"reason", reason}}).view());
  return jsonResponse(Document::of({{"pause", reply["pause"]}, {"lifted", reply["lifted"]}}).view());
}

}  // namespace

HttpResponse getConsumers(Visit& visit) {
  const Document reply = visit.run("admin", Document::of({{"listConsumers", 1}}).view());
  return jsonResponse(Document::of({{"time", wallClockNow().millis},
                                    {"consumers", reply["consumers"]},
                                    {"pauses", reply["pauses"]},
                                    {"unreachable", reply["unreachable"]}})
                          .view());
}

HttpResponse pauseConsumer(Visit& visit) { return steer(visit, "pauseConsumer"); }
HttpResponse resumeConsumer(Visit& visit) { return steer(visit, "resumeConsumer"); }

}  // namespace mayfly
