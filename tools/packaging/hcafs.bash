# Completion for hcafs. The program itself knows what may come next.
_hcafs() {
  local words offers offer
  # The x makes a word of what is being typed, even if that is nothing yet.
  # shellcheck disable=SC2162 # Backslashes are to be undone, as the shell would.
  read -a words <<<"${COMP_LINE:0:COMP_POINT}x"
  words[-1]=${words[-1]%x}
  local typed=${words[-1]}
  mapfile -t offers < <("${words[0]}" complete -- "${words[@]:1}" 2>/dev/null)
  [[ ${#offers[@]} == 1 && ${offers[0]} == *[=/] ]] && compopt -o nospace 2>/dev/null
  COMPREPLY=()
  for offer in "${offers[@]}"; do
    # The shell replaces only what follows the last = or colon.
    offer=${offer#"${typed%"${typed##*[=:]}"}"}
    # It inserts that as it is, and a name may come from anyone's capture.
    [[ -n $offer ]] && printf -v offer %q "$offer"
    COMPREPLY+=("$offer")
  done
}
complete -o default -F _hcafs hcafs
