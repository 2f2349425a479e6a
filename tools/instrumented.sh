# instrument NAME COMPILER FLAGS: builds the package with those flags under build/, and makes Python import that build.
instrument() {
    local folder="$PWD/build/$1"
    CXX="$2" "$BIN/python" -m pip install --quiet --no-deps --upgrade --target "$folder/site" . \
        -Cbuild-dir="$folder/cmake" -Cinstall.strip=false -Ccmake.define.LEXARRAY_FLAGS="$3 -O2 -g1 -fno-omit-frame-pointer"
    # The editable install's import hook would win over PYTHONPATH.
    cat >"$folder/site/sitecustomize.py" <<'PYTHON'
import sys
sys.meta_path[:] = [finder for finder in sys.meta_path if "lexarray" not in type(finder).__module__]
PYTHON
    export PYTHONPATH="$folder/site"
    [[ "$("$BIN/python" -c 'import importlib.util as u; print(u.find_spec("lexarray").origin)')" == "$folder"/* ]]
}
