#include "worker/prepare/service.hpp"

#include <algorithm>
#include <functional>

#include "net/stored_sources.hpp"

namespace yoke::detail {

/// One stage of one other rank.
struct PrepareService::Client {
  explicit Client(PrepareOpening first) : opening(std::move(first)) {}

  /// As its LinkModel counts time.
  double seconds_at(TimePoint time) const { return seconds_between(opened, time); }

  const PrepareOpening opening;
  const TimePoint opened = Clock::now();
  /// Set by the first request that can restore it.
  SourcePtr input{};

  std::mutex mutex{};
  Placer placer{};
};

struct PrepareService::Order {
  Rank from{};
  FetchId id{};
  PrepareRequest request;
  TimePoint arrived = Clock::now();

  std::shared_ptr<Client> client{};
  PrepareAnswer answer{};
  /// By item; and the sums over those that it marks.
  std::vector<bool> is_for_source{};
  PrepareFeatures source_features{};
  double source_seconds = 0;
};

void PrepareService::on(Rank from, FetchId id, PrepareRequest request) {
  preparers_->post_background([self = shared_from_this(), order = std::make_shared<Order>(Order{
                                                              from, id, std::move(request)})] {
    try {
      self->take(order);
    } catch (...) {
      self->preparers_->parts->answer(order->from, Fetched::failing(order->id, Failure::current()));
    }
  });
}

std::shared_ptr<PrepareService::Client> PrepareService::client_for(Rank from,
                                                                   const PrepareRequest& request) {
  const std::pair key(from, request.stage);
  if (request.opening) clients_[key] = std::make_shared<Client>(*request.opening);
  const std::shared_ptr<Client>& client = clients_.at(key);
  if (!client->input) client->input = restore_source(client->opening.input, preparers_->parts);
  return client;
}

void PrepareService::take(const std::shared_ptr<Order>& order) {
  const PrepareRequest& request = order->request;
  if (request.range.empty()) {
    clients_.erase({order->from, request.stage});
    return preparers_->parts->answer(order->from, {.id = order->id});
  }
  order->client = client_for(order->from, request);
  order->answer.piece = order->client->opening.preparer.read(*order->client->input, request.range);
  place(*order);
  if (std::ranges::count(order->is_for_source, true) == 0) return send(*order);
  preparers_->post(order->source_seconds, [self = shared_from_this(), order] {
    self->prepare(*order);
    try {
      self->send(*order);
    } catch (...) {
      self->preparers_->parts->answer(order->from, Fetched::failing(order->id, Failure::current()));
    }
  });
}

void PrepareService::place(Order& order) {
  Client& client = *order.client;
  const PrepareRequest& request = order.request;
  const Piece& piece = order.answer.piece;
  if (client.opening.place != PreparePlace::automatic) {
    return order.is_for_source.assign(piece.items.size(),
                                      client.opening.place == PreparePlace::source);
  }
  const std::vector<PrepareFeatures> features = client.opening.preparer.features_of(piece);

  const std::lock_guard lock(client.mutex);
  Placer& placer = client.placer;
  for (const PrepareSample& sample : request.prepared)
    placer.on_prepared(PrepareSide::target, sample.features, sample.seconds, sample.prepared_bytes);
  const double heard = client.seconds_at(order.arrived);
  for (const LinkSample& sample : request.received)
    placer.link().on_arrived(sample.bytes, sample.seconds, heard);
  placer.link().on_heard(heard);
  placer.set_side(PrepareSide::source, preparers_->threads(), preparers_->pass(features.size()));
  placer.set_side(PrepareSide::target, request.threads, request.other_seconds);

  const std::vector<Placer::Choice> choices = placer.choose_all(
      features,
      {preparers_->backlog_seconds(), placer.link().backlog_seconds(), request.backlog_seconds});
  for (std::size_t i = 0; i < features.size(); ++i) {
    const bool is_for_source = choices[i].side == PrepareSide::source;
    order.is_for_source.push_back(is_for_source);
    PrepareFeatures& sum = is_for_source ? order.source_features : order.answer.features;
    std::ranges::transform(sum, features[i], sum.begin(), std::plus{});
    if (is_for_source) {
      order.source_seconds += choices[i].load.source;
    } else {
      order.answer.target_seconds += choices[i].load.target;
    }
  }
}

void PrepareService::prepare(Order& order) const {
  Client& client = *order.client;
  try {
    const PrepareSample sample =
        preparers_->prepare(client.opening.preparer, order.answer.piece, order.is_for_source);
    const std::lock_guard lock(client.mutex);
    client.placer.on_prepared(PrepareSide::source, order.source_features, sample.seconds,
                              sample.prepared_bytes);
  } catch (...) {
    // The items go raw, and fail at their device like any others.
    order.answer.features = {};
  }
}

void PrepareService::send(Order& order) const {
  const TimePoint now = Clock::now();
  {
    Client& client = *order.client;
    const std::lock_guard lock(client.mutex);
    client.placer.link().on_sending(static_cast<double>(order.answer.piece.bytes()),
                                    client.seconds_at(now));
  }
  order.answer.held_seconds = seconds_between(order.arrived, now);
  preparers_->parts->answer(order.from, {.id = order.id, .prepared = std::move(order.answer)});
}

}  // namespace yoke::detail
