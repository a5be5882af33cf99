name: nvbuild
description: Prepares an Ubuntu runner, gets the release of nvbuild that this action belongs to, and runs it

inputs:
  args:
    description: What follows `nvbuild`, as you would type it in a shell. Without it, later steps find nvbuild on their PATH
    default: ""
  vm:
    description: Whether to install what `nvbuild test` and `nvbuild image` need
    default: "false"
  token:
    description: For the download, and for checking its provenance
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        REPOSITORY: ${{ github.action_repository || github.repository }}
        WITH_VM: ${{ inputs.vm }}
      run: '"$GITHUB_ACTION_PATH/scripts/action.sh"'
    - if: inputs.args != ''
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.args }}
      run: eval "nvbuild ${ARGUMENTS//$'\n'/ }"
