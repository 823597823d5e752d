#include <fmt/format.h>
#include <unistd.h>

#include <random>
#include <string>
#include <vector>

#include "hw/data/built_in.h"
#include "hw/util/text.h"
#include "tests/support/shell.h"

namespace hcafs::test {
namespace {

struct Identifier {
  std::string spelled;
  // The part that must not survive.
  std::string secret;
};

// A device with made-up identifiers in every kind of place.
class PlantedHost {
 public:
  explicit PlantedHost(unsigned seed) : random_(seed) {
    const std::string host = seed % 2 == 0 ? fmt::format("gpu{}", 1000 + pick(9000)) : "zanzibar";
    const std::string serial = fmt::format("MT{}X{}", 1000 + pick(9000), 10000 + pick(90000));
    named_ = {{host, host},
              {host + ".corp.example", host},
              {"gw.corp.example", "corp"},
              {serial, lower_case(serial)}};
    write("node_desc", host + ".corp.example HCA-1\n");
    write("serial_number", serial + '\n');
    write("ports/1/state", "4: ACTIVE\n");
    for (const char* path :
         {"note", "fw_ver", "uevent", "node_type", "board_id", "hw_counters/peer", "ports/1/peer",
          "ports/1/rate", "ports/1/lid", "ports/1/counters/symbol_error",
          "ports/1/hw_counters/peer", "ports/1/pkeys/0", "ports/1/gid_attrs/types/0",
          "ports/1/cm_rx_msgs/req", "../../modalias", "../../local_cpulist"})
      write(path, "x " + planted({" ", "guid:", "mac-", "id=", "a.", "\n", "("}) +
                      pick_from({"\n", ":4791\n", ":dev\n", "-a\n", ")\n"}));
    for (const std::string folder : {"", "ports/1/", "ports/1/counters/", "ports/1/hw_counters/"}) {
      write(folder + planted({"to_", "id-"}), "1\n");
      write(folder + planted({"dir_"}) + "/value", "1\n");
      write(folder + "binary", std::string(1, '\0') + planted({""}));
      EXPECT_EQ(
          symlink(planted({"../", "peer_"}).c_str(), (temp_ / (kDevice + folder + "link")).c_str()),
          0);
    }
  }

  [[nodiscard]] const std::string& path() const { return temp_.path(); }

  std::vector<std::string> secrets;

 private:
  static constexpr const char* kDevice = "0000:3b:00.0/infiniband/abc0/";

  std::size_t pick(std::size_t count) { return random_() % count; }
  std::string pick_from(const std::vector<std::string>& choices) {
    return choices[pick(choices.size())];
  }
  void write(const std::string& name, const std::string& text) const {
    temp_.write(name.starts_with("../../") ? "0000:3b:00.0/" + name.substr(6) : kDevice + name,
                text);
  }

  std::string planted(const std::vector<std::string>& labels) {
    const std::string a = fmt::format("{:02x}", 0xa0 + pick(0x50));
    const std::string b = fmt::format("{:02x}", 0x10 + pick(0xe0));
    const std::string c = fmt::format("{:02x}", pick(0x100));
    const std::string ip = fmt::format("10.{}.{}.{}", 20 + pick(200), pick(256), pick(256));
    std::vector<Identifier> all = {
        {ip, ip},
        {"::ffff:" + ip, ip},
        {fmt::format("0c:42:a1:{}:{}:{}", a, b, c), fmt::format("{}:{}:{}", a, b, c)},
        {fmt::format("0c-42-a1-{}-{}-{}", a, b, c), fmt::format("{}-{}-{}", a, b, c)},
        {fmt::format("0c42.a1{}.{}{}", a, b, c), fmt::format("{}.{}{}", a, b, c)},
        {fmt::format("0c42:a103:00{}:{}{}", a, b, c), fmt::format("{}:{}{}", a, b, c)},
        {"0x0c42a10300" + a + b + c, a + b + c},
        {fmt::format("fe80::e42:a1ff:fe{}:{}{}", a, b, c), fmt::format("{}:{}{}", a, b, c)},
        {fmt::format("2a01:4f8:{}{}::{}", a, b, c), fmt::format("4f8:{}{}", a, b)}};
    all.insert(all.end(), named_.begin(), named_.end());
    const Identifier& chosen = all[pick(all.size())];
    secrets.push_back(chosen.secret);
    return pick_from(labels) + chosen.spelled;
  }

  std::mt19937 random_;
  TempDir temp_;
  std::vector<Identifier> named_;
};

TEST(AnonymizeTest, NoPlantedIdentifierSurvivesWhereverItLies) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    const PlantedHost host(seed);
    const std::string command = "hcafs capture --from " + host.path();
    const std::string plain = seed == 0 ? lower_case(output_of(command)) : "";
    const std::string anonymous = lower_case(output_of(command + " --anonymize"));
    ASSERT_THAT(anonymous, HasSubstr("anon1"));
    for (const std::string& secret : host.secrets) {
      const auto has_secret = testing::AnyOf(HasSubstr(secret), HasSubstr(in_hex(secret)));
      ASSERT_THAT(anonymous, Not(has_secret)) << "seed " << seed;
      if (seed != 0) continue;
      EXPECT_THAT(plain, has_secret);
    }
  }
}

TEST(AnonymizeTest, OnlyKnownWordsOfADescriptionStay) {
  for (const auto& [description, wanted] : std::vector<std::pair<std::string, std::string>>{
           {"secret07 HCA-1 Mellanox Technologies", "host1 HCA-1 Mellanox Technologies"},
           {"Broadcom NetXtreme secret07", "host1 host2 host3"},
           {"4711-0815 mlx5_0", "host1 mlx5_0"},
           {"ölberg7 HCA-2", "host1 HCA-2"},
           {"\xf6lberg7", "host1"},
           {"_secret", "host1"},
           {"HCA-secret .secret.corp_it rack#1", "host1 host2 host3#host4"},
           {"MT4119 ConnectX5 Mellanox Technologies", "MT4119 ConnectX5 Mellanox Technologies"}}) {
    const TempDir temp;
    temp.write("mlx5_0/node_desc", description + '\n');
    temp.write("mlx5_0/ports/1/state", "4: ACTIVE\n");
    EXPECT_EQ(output_of(fmt::format(
                  "cd {}; hcafs capture --anonymize --from . | hcafs export --topology - out; "
                  "cat out/sys/class/infiniband/mlx5_0/{{node_desc,ports/1/state}}",
                  temp.path())),
              wanted + "\n4: ACTIVE\n");
  }
}

TEST(AnonymizeTest, NamesAndValuesThatNoDescriptionMentionsAreReplacedToo) {
  const TempDir temp;
  temp.write("host.yaml", R"(devices:
  - model: connectx-6dx
    name: secret1
    board_id: secret2
    fw_ver: 22.1.2 secret3
    files: {owner: secret4 ölberg7 _secret5}
    ports: [{netdev: secret6, addresses: [{ip: 10.1.2.3, netdev: 4711-0815}]}]
  - {model: connectx-6dx, bond: {name: secret7}}
  - {model: connectx-7, pci: {driver_override: secret8}}
  - connectx-7
setup: [child ib0 add 0x8001 name=secret9]
)");
  const std::string capture = "cd " + temp.path() + "; hcafs capture --from plain";
  output_of("cd " + temp.path() + "; hcafs export --topology host.yaml plain");
  const std::string plain = output_of(capture);
  for (int number = 1; number <= 9; ++number)
    EXPECT_THAT(plain, HasSubstr(fmt::format("secret{}", number)));
  const std::string hidden = output_of(capture + " --anonymize");
  for (const char* secret : {"secret", "lberg", "4711"})
    EXPECT_THAT(hidden, Not(HasSubstr(secret)));
  EXPECT_THAT(hidden, AllOf(HasSubstr("bond: anon"), HasSubstr("child ib0 add 0x8001 name=anon")));
}

TEST(AnonymizeTest, EachModelKeepsItsDefaultDescriptionAndItsOtherWords) {
  for (const std::string& model : hw::built_in_names("models")) {
    const TempDir temp;
    EXPECT_EQ(output_of(fmt::format(
                  "cd {}; echo 'devices: [{}]' | hcafs export --topology - plain; hcafs capture "
                  "--anonymize --from plain | tee capture | hcafs export --topology - hidden; "
                  "grep -E '(word|anon|host)[0-9]' capture; cmp "
                  "{{plain,hidden}}/sys/class/infiniband/*/node_desc 2>&1 || true",
                  temp.path(), model)),
              "")
        << model;
  }
}

TEST(AnonymizeTest, TheKernelsOwnWordsAndNumbersStay) {
  const TempDir temp;
  temp.write("abc0/node_desc", "active node CA\n");
  temp.write("abc0/node_type", "1: CA\n");
  temp.write("abc0/fw_ver", "8.37.7.0\n");
  temp.write("abc0/ports/1/state", "4: ACTIVE\n");
  temp.write("abc0/ports/1/counters/port_xmit_data", "123456789012\n");
  EXPECT_EQ(output_of("hcafs capture --anonymize --from " + temp.path() +
                      " | hcafs export --topology - " + temp / "out" + "; cd " +
                      temp / "out/sys/class/infiniband/anon1; cat node_desc node_type fw_ver "
                             "ports/1/{state,counters/*}"),
            "host1 host2 host3\n1: CA\n8.37.7.0\n4: ACTIVE\n123456789012\n");
}

}  // namespace
}  // namespace hcafs::test
