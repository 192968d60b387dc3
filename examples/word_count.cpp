// Counts the words of a file in a hash table that is spread over the locales, and prints the ten most frequent.
//
//   corbel run -n 4 word_count FILE
//
// Every task reads a part of the file, which all locales must be able to open. A word's hash picks the locale that
// counts it, and an aggregator takes it there with hundreds of others.
#include <algorithm>
#include <cctype>
#include <corbel/corbel.hpp>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace {

using corbel::index_t;
using word_table = std::unordered_map<std::string, std::int64_t>;

constexpr std::size_t words_shown = 10;

// Calls `use` with each word, in lower case, whose first letter is among these bytes of the file.
template <class Use>
void for_each_word(const std::string& path, corbel::range bytes, Use use) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot open " + path);
  std::streambuf& text = *file.rdbuf();
  index_t position = std::max<index_t>(bytes.first - 1, 0);
  text.pubseekpos(position);
  const auto take_word = [&] {
    std::string word;
    for (int next = text.sbumpc(); std::isalpha(next) != 0; next = text.sbumpc()) {
      word += static_cast<char>(std::tolower(next));
    }
    position += std::ssize(word) + 1;
    return word;
  };
  // A word that reaches in from the bytes before is another task's.
  if (bytes.first != 0) take_word();
  while (position < bytes.last) {
    if (const std::string word = take_word(); !word.empty()) use(word);
  }
}

void count_words(const std::string& path, corbel::per_locale_ref<word_table> table) {
  const auto size = static_cast<index_t>(std::filesystem::file_size(path));
  corbel::coforall_locales(corbel::with(path), [size, table](const std::string& name) {
    const index_t locales = corbel::num_locales();
    const corbel::range share{size * corbel::here() / locales, size * (corbel::here() + 1) / locales};
    const auto own_aggregator = corbel::per_task([] { return corbel::aggregator(); });
    corbel::forall_chunks(share, corbel::with(own_aggregator), [&](corbel::range bytes, corbel::aggregator& updates) {
      for_each_word(name, bytes, [&](const std::string& word) {
        const auto owner = static_cast<int>(std::hash<std::string>()(word) % static_cast<std::size_t>(locales));
        // A locale runs one handler at a time, and no task uses the table meanwhile, so it needs no lock.
        updates.on(owner, corbel::with(word), [table](std::string arrived) { ++(*table)[std::move(arrived)]; });
      });
    });
  });
}

struct summary {
  std::int64_t words = 0;
  std::size_t distinct = 0;
  std::vector<std::pair<std::string, std::int64_t>> most_frequent;

  void keep_the_most_frequent() {
    const auto end = most_frequent.begin() + static_cast<std::ptrdiff_t>(std::min(words_shown, most_frequent.size()));
    std::ranges::partial_sort(most_frequent, end, [](const auto& left, const auto& right) {
      return left.second != right.second ? left.second > right.second : left.first < right.first;
    });
    most_frequent.erase(end, most_frequent.end());
  }
};

// No word is on two locales, so the most frequent of all are among the most frequent of each.
summary summarise(corbel::per_locale_ref<word_table> table) {
  summary all;
  for (int locale = 0; locale < corbel::num_locales(); ++locale) {
    const auto [words, distinct, most_frequent] = corbel::on(locale, [table] {
      summary own{0, table->size(), {table->begin(), table->end()}};
      for (const auto& [word, count] : *table) own.words += count;
      own.keep_the_most_frequent();
      return std::tuple(own.words, own.distinct, own.most_frequent);
    });
    all.words += words;
    all.distinct += distinct;
    all.most_frequent.insert(all.most_frequent.end(), most_frequent.begin(), most_frequent.end());
  }
  all.keep_the_most_frequent();
  return all;
}

}  // namespace

int main(int argc, char** argv) {
  return corbel::run(argc, argv, [&] {
    if (argc != 2) {
      std::cerr << "usage: word_count FILE\n";
      return 2;
    }
    corbel::per_locale<word_table> table;
    count_words(argv[1], table.ref());
    const summary all = summarise(table.ref());
    std::cout << all.words << " words, " << all.distinct << " distinct\n";
    for (const auto& [word, count] : all.most_frequent) std::cout << count << ' ' << word << '\n';
    return 0;
  });
}
