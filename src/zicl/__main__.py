from zicl.cli import main

raise SystemExit(main())
