// The schemas, types and enum labels that a target's tables depend on.
//
// They are committed apart from any rows: parallel writers all need them at once, and a new label
// cannot be used by the transaction that adds it.
#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <string>

#include "connectors/postgres/connection.h"
#include "core/table.h"

namespace rowtide::postgres {

// Waits until no other run is defining the thing of that name, until the transaction ends.
std::string lock_definition(const std::string& name);

// Safe for several threads. Remembers what it has seen to, and then asks for no connection.
class Provisions {
 public:
  // Calls its argument with a connection that has no transaction open.
  using Lender = std::function<void(const std::function<void(Connection&)>&)>;

  void provide_schema(const Lender& lend, const std::string& schema);

  // Makes the column's type if it is missing, and gives its enums every label.
  void provide_type(const Lender& lend, const Column& column);

  void forget();

 private:
  void once(const Lender& lend, const std::string& key,
            const std::function<void(Connection&)>& work);

  std::mutex mutex_;
  std::set<std::string> provided_;
};

}  // namespace rowtide::postgres
