// The handlers of the dashboard's routes, which docs/dashboard.md describes. Each throws an Error to refuse.
#pragma once

#include "server/dashboard/visit.hpp"

namespace mayfly {

HttpResponse getMetrics(Visit& visit);
HttpResponse getOverview(Visit& visit);

HttpResponse getBuses(Visit& visit);
HttpResponse getFeed(Visit& visit);
HttpResponse getTraffic(Visit& visit);
HttpResponse getParticipants(Visit& visit);
HttpResponse askForStatus(Visit& visit);

HttpResponse getConsumers(Visit& visit);
HttpResponse pauseConsumer(Visit& visit);
HttpResponse resumeConsumer(Visit& visit);

HttpResponse getCollections(Visit& visit);
HttpResponse runQuery(Visit& visit);

}  // namespace mayfly
