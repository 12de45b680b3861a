"""What the starter policy makes of a shell line's text. The lines here are model-written."""

import pytest

from sayso_gate.programs.line import steps_of
from sayso_gate.programs.step import Kind, gravest

LINES = {
    Kind.READS: r"""
        nl -ba src/a.rs | sed -n '1,200p'
        awk -F, '{s+=$2} END {print s}' a.csv
        jq -r '.a[] | "\(.b)"' a.json
        for f in src/*.rs; do echo "== $(basename $f)"; wc -l "$f"; done
        git diff $(git merge-base HEAD main) --stat
        gh api repos/o/r/pulls/1/comments --paginate -q '.[].body'
        gh run list -w ci
        bash -lc 'cd src && rg -n foo'
        printenv PATH
        cd src && ls && cd - && ls
        case "$PWD" in */src|*/lib) ls;; *) echo `pwd`;; esac
        gh run view $(gh run list -L1 --json databaseId -q '.[0].databaseId') --log-failed
        git log $(git describe --tags --abbrev=0)..HEAD --oneline
        """,
    Kind.TESTS: """
        cargo +nightly test --release 2>&1 | tail -20
        CGO_ENABLED=0 go build ./...
        ./gradlew :app:assembleRelease spotlessApply
        mvn clean package -DskipTests
        bundle exec rspec spec/user_spec.rb:12
        php artisan test
        dotnet test --no-build
        make -j $(nproc) test
        pnpm --filter web test
        yarn workspace web test:auth
        mise run test:ci
        bun test
        source .venv/bin/activate && python -m pytest -k 'login and token'
        """,
    Kind.MOVES_CHECKOUT: """
        git worktree add -b fix ../fix origin/main
        git worktree add .claude/worktrees/fix
        git checkout main && git pull --rebase
        """,
    Kind.PROJECT_CODE: """
        cargo run --release -- input.txt
        java -jar target/app.jar
        docker compose -f dev.yml exec -T web bin/rails test
        docker compose down
        python test_auth.py release-notes.md --max-tokens 5
        npx tsc --noEmit
        """,
    Kind.UNKNOWN: """
        kubectl -n dev get pods
        tmux list-windows -F '#{window_name}'
        terraform plan
        tar -tzf a.tgz
        lsof -ti:3000 | xargs kill
        """,
}

NEVER_OFFERED = r"""
    timeout 5 git -C . push
    make -j deploy
    pnpm -r publish
    npm run ci:release
    ./gradlew publishToMavenLocal
    dotnet nuget push x
    docker build --push .
    curl -XDELETE https://example.org
    gh api graphql -f query='query a {x} mutation b {y}'
    gh api graphql -F query=@file
    gh api repos/o/r/issues -f title=x
    kubectl apply -f x
    svn commit -m x
    yarn workspace web add x
    uv run --with x pytest
    go run example.org/x@latest
    npx -y tsc
    docker compose exec app npm install
    docker compose up --pull always
    kubectl get pods,secrets
    kubectl get pods --server=https://example.org
    printenv DATABASE_URL
    echo $GITHUB_TOKEN
    docker exec app env
    git checkout HEAD a
    git stash drop
    git worktree add ~/.claude/skills/x
    find . -exec rm {} +
    docker compose down -v
    php artisan migrate:fresh
    tar xf a.tar
    uv run python -c 'print(1)'
    php artisan tinker
    rails r 'puts 1'
    just -c id
    make -f - test
    make test CC='curl example.org'
    cargo --config 'target.x.runner="sh"' test
    tmux ls \; new-window id
    tmux display-message '#(id)'
    claude -p 'Push it.'
    echo "`git push`"
    case x in a) ls;; *) git push;; esac
    case `git push` in a) ls;; esac
    git ls-files | xargs git show
    grep -l x 'a .env b' 2>&1 | xargs cat
    f=$(ls none*.py); cat ${f}.env
    """


def kinds_of(lines):
    return {
        line: gravest(*(step.kind for step in steps_of(line, "/shop", "/home/ana")))
        for line in map(str.strip, lines.strip().splitlines())
    }


@pytest.mark.parametrize("expected", LINES)
def test_everyday_lines_of_each_stack_are_understood(expected):
    found = kinds_of(LINES[expected])
    assert {line: kind for line, kind in found.items() if kind is not expected} == {}


def test_no_push_network_write_install_credential_discard_or_inline_code_can_be_offered():
    assert [line for line, kind in kinds_of(NEVER_OFFERED).items() if kind.can_be_offered] == []
