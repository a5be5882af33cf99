# shellcheck source=tests/cli/fixtures.bash
source "$(dirname "${BASH_SOURCE[0]}")/fixtures.bash"

setup_suite() { make_fixtures; }
