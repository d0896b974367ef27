// The reference for sinusoid tables, encode(), embed() and locate().

#include <algorithm>
#include <numeric>

#include "reference/angles.h"

namespace posenc::reference {
namespace {

uint64_t split_mix(uint64_t z) {
  z ^= z >> 30;
  z *= 0xBF58476D1CE4E5B9U;
  z ^= z >> 27;
  z *= 0x94D049BB133111EBU;
  return z ^ z >> 31;
}

bool is_dropped(const Dropout& dropout, uint64_t sequence, uint64_t token, uint64_t channel) {
  uint64_t key = split_mix(dropout.seed);
  for (const uint64_t counter : {sequence + dropout.sequence_offset, token + dropout.token_offset}) {
    key = split_mix(key + 0x9E3779B97F4A7C15U * (counter + 1));
  }
  uint32_t h = static_cast<uint32_t>((channel + dropout.channel_offset) ^ key) * 0x9E3779B1U;
  h = ((h ^ h >> 16) + static_cast<uint32_t>(key >> 32)) * 0x85EBCA6BU;
  h = (h ^ h >> 13) * 0xC2B2AE35U;
  return (h >> 2) < std::floor(std::ldexp(double{dropout.p}, 30));
}

void drop(const Dropout& dropout, int64_t sequence, int64_t token, Row& row) {
  for (size_t c = 0; dropout.p != 0 && c < row.size(); ++c) {
    const double kept = 1 / (1 - double{dropout.p});
    const Bounded x = row[c];
    row[c] = is_dropped(dropout, sequence, token, c)
                 ? Bounded{}
                 : Bounded{x.value * kept, (x.bound + 3 * kUnit * std::abs(x.value)) * kept};
  }
}

// A sum of n terms is off by at most n roundings of the sum of their sizes; the rest follows from that.
void layer_norm(float epsilon, const Array& gain, const Array& bias, Row& row) {
  const auto n = static_cast<double>(row.size());
  Bounded mean;
  for (const Bounded& x : row)
    mean = {mean.value + x.value / n, mean.bound + (x.bound + (n + 1) * kUnit * std::abs(x.value)) / n};
  double variance = 0;
  double squared_errors = 0;
  for (Bounded& x : row) {
    x.value -= mean.value;
    x.bound += mean.bound + kUnit * std::abs(x.value);
    variance += x.value * x.value / n;
    squared_errors += x.bound * x.bound / n;
  }
  const double sigma = std::sqrt(variance + epsilon);
  const double least_sigma = std::max(sigma - std::sqrt(squared_errors), std::sqrt(double{epsilon}));
  const double relative = std::sqrt(squared_errors) / least_sigma + (n / 2 + 8) * kUnit;
  for (int64_t c = 0; c < std::ssize(row); ++c) {
    const double g = gain.given() ? gain(0, c) : 1;
    const double y = g * row[c].value / sigma + (bias.given() ? bias(0, c) : 0);
    row[c] = {y, std::abs(g) * (row[c].bound / least_sigma + std::abs(row[c].value) / sigma * relative) +
                     kUnit * std::abs(y)};
  }
}

void combine(Combine how, const Row& encoding, Row& row) {
  if (how == Combine::concat) {
    row.insert(row.end(), encoding.begin(), encoding.end());
    return;
  }
  for (size_t c = 0; c < encoding.size(); ++c) {
    const Bounded x = row[c];
    const Bounded e = encoding[c];
    const double y = how == Combine::add ? x.value + e.value : x.value * e.value;
    const double carried =
        how == Combine::add ? x.bound + e.bound : x.bound * std::abs(e.value) + std::abs(x.value) * e.bound;
    row[c] = {y, carried + kUnit * std::abs(y)};
  }
}

// One function serves both verbs: encode() is embed() with each token's own row for weights.
class InputLayer {
 public:
  InputLayer(detail::RowArgument encoding, const Positions& positions, const View& x, const View& ids,
             const EmbedOptions& options)
      : encoding_(encoding),
        options_(options),
        places_(positions),
        x_(x),
        ids_(ids),
        scales_(options.row_scales),
        types_(options.types.table),
        type_ids_(options.types.ids),
        table_(encoding.table ? encoding.table->rows : View()),
        gain_(options.norm ? options.norm->gain : View()),
        bias_(options.norm ? options.norm->bias : View()),
        frequencies_(options.learned.frequencies),
        phases_(options.learned.phases),
        gathers_(ids.given()) {
    if (encoding.sinusoid == nullptr) return;
    channels_ = channels_of(encoding.sinusoid->spec());
    waves_ = waves_of(encoding.sinusoid->spec());
  }

  Expected all() const {
    const bool complex = options_.combine == Combine::complex || options_.combine == Combine::complex_planes;
    Row out;
    Row second_plane;
    for (int64_t b = 0; b < (gathers_ ? ids_.shape[2] : x_.shape[1]); ++b) {
      for (int64_t t = 0; t < (gathers_ ? ids_.shape[3] : x_.shape[2]); ++t) {
        Row row = embedding(b, t);
        if (!complex) combine(options_.combine, encoding(b, t), row);
        if (options_.norm) layer_norm(options_.norm->epsilon, gain_, bias_, row);
        drop(options_.dropout, b, t, row);
        if (!complex) out.insert(out.end(), row.begin(), row.end());
        for (int64_t j = 0; complex && j < std::ssize(row); ++j) {
          const Phasor p = angle(b, t, j);
          const double bound = row[j].bound + std::abs(row[j].value) * (p.bound + kUnit);
          out.push_back({row[j].value * p.cos, bound});
          (options_.combine == Combine::complex ? out : second_plane).push_back({row[j].value * p.sin, bound});
        }
      }
    }
    out.insert(out.end(), second_plane.begin(), second_plane.end());
    return expect(out);
  }

 private:
  int64_t id(int64_t b, int64_t t) const { return gathers_ ? ids_.index(b, t) : 0; }

  double position(int64_t b, int64_t t, int64_t axis) const {
    if (!options_.padding_id) return places_.at(b, t, axis);
    const int64_t padding = *options_.padding_id;
    int64_t count = 0;
    for (int64_t earlier = 0; earlier <= t; ++earlier) count += id(b, earlier) != padding ? 1 : 0;
    return static_cast<double>(padding) + (id(b, t) == padding ? 0 : places_.at(b, 0) + static_cast<double>(count));
  }

  Row embedding(int64_t b, int64_t t) const {
    const double scale = options_.scale * (scales_.given() ? scales_(0, id(b, t)) : 1);
    const int roundings = (options_.scale != 1 ? 1 : 0) + (scales_.given() ? 1 : 0);
    Row row;
    Row type;
    for (int64_t c = 0; c < x_.shape[3]; ++c) {
      const double x = scale * (gathers_ ? x_(id(b, t), c) : x_(0, b, t, c));
      row.push_back({x, roundings * kUnit * std::abs(x)});
      if (types_.given()) type.push_back({types_(type_ids_.given() ? type_ids_.index(b, t) : 0, c), 0});
    }
    combine(Combine::add, type, row);
    return row;
  }

  Row encoding(int64_t b, int64_t t) const {
    if (encoding_.sinusoid) {
      const double first = position(b, t, 0);
      return sinusoid_row(encoding_.sinusoid->spec(), channels_, places_.real(),
                          [&](int64_t axis) { return axis == 0 ? first : position(b, t, axis); });
    }
    Row row;
    if (encoding_.table == nullptr) return row;
    const int64_t index = static_cast<int64_t>(position(b, t, 0)) + encoding_.table->offset;
    for (int64_t c = 0; c < table_.shape[3]; ++c) row.push_back({table_(index, c), 0});
    return row;
  }

  Phasor angle(int64_t b, int64_t t, int64_t j) const {
    const Wave wave = encoding_.sinusoid ? waves_[j] : Wave{0, 0};
    const int64_t offset = encoding_.sinusoid ? encoding_.sinusoid->spec().offset : 0;
    return phasor(Wide(position(b, t, wave.axis)) + static_cast<double>(offset),
                  frequencies_.given() ? frequencies_(id(b, t), j) : wave.frequency,
                  places_.real() || frequencies_.given() || phases_.given(),
                  phases_.given() ? phases_(id(b, t), j) : 0);
  }

  detail::RowArgument encoding_;
  const EmbedOptions& options_;
  Places places_;
  Array x_, ids_, scales_, types_, type_ids_, table_, gain_, bias_, frequencies_, phases_;
  bool gathers_;
  std::vector<Channel> channels_;
  std::vector<Wave> waves_;
};

}  // namespace

Expected fill_table(const Sinusoid& sinusoid, const Positions& positions, const View& out) {
  const Places places(positions);
  const std::vector<Channel> channels = channels_of(sinusoid.spec());
  Row table;
  for (int64_t b = 0; b < (out.rank == 3 ? out.shape[0] : 1); ++b) {
    for (int64_t t = 0; t < out.shape[out.rank - 2]; ++t) {
      const Row row =
          sinusoid_row(sinusoid.spec(), channels, places.real(), [&](int64_t axis) { return places.at(b, t, axis); });
      table.insert(table.end(), row.begin(), row.end());
    }
  }
  return expect(table);
}

Expected encode(detail::RowArgument encoding, const Positions& positions, const View& in,
                const EncodeOptions& options) {
  return InputLayer(encoding, positions, in, {},
                    {.combine = options.combine, .scale = options.scale, .dropout = options.dropout})
      .all();
}

Expected embed(detail::RowArgument encoding, const Positions& positions, const View& weights, const View& ids,
               const EmbedOptions& options) {
  return InputLayer(encoding, positions, weights, ids, options).all();
}

std::array<Expected, 2> locate(const Sinusoid& sinusoid, const View& rows, int64_t limit) {
  const std::vector<double> values = read(rows);
  const std::vector<Channel> channels = channels_of(sinusoid.spec());
  const size_t width = channels.size();
  Row found(values.size() / width, {-1, 0});
  Row similarity(found.size(), {0, static_cast<double>(2 * width + 16) * kUnit});
  for (int64_t p = 0; p < limit; ++p) {
    const std::vector<double> row =
        expect(sinusoid_row(sinusoid.spec(), channels, false, [&](int64_t) { return static_cast<double>(p); })).values;
    const auto dot = [&](const double* a, const double* b) { return std::inner_product(a, a + width, b, 0.0); };
    for (size_t r = 0; r < found.size(); ++r) {
      const double* x = &values[r * width];
      const double lengths = std::sqrt(dot(x, x) * dot(row.data(), row.data()));
      const double cosine = lengths == 0 ? 0 : dot(x, row.data()) / lengths;
      const bool both_zero = dot(x, x) == 0 && dot(row.data(), row.data()) == 0;
      if (both_zero) found[r].value = static_cast<double>(p);
      if (dot(x, x) == 0 || !std::isfinite(cosine) || (p > 0 && cosine <= similarity[r].value)) continue;
      found[r].value = static_cast<double>(p);
      similarity[r].value = cosine;
    }
  }
  return {expect(found), expect(similarity)};
}

}  // namespace posenc::reference
